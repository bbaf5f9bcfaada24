"""kernel_audit_test."""

load("//rules/private/arch:archs.bzl", "parse_devices")
load("//rules/private/arch:flags.bzl", "ARCHS_ATTR", "listed_devices")
load("//rules/private/toolchains:generator.bzl", "GENERATOR", "ZSTD_ATTR", "ZSTD_HELPER", "display_label", "run_generator")
load(":verdict.bzl", "SCRIPT_ATTR", "VERDICT_TEST", "declare_script", "refuse_line_breaks")

visibility("//rules/...")

def _sidecars_in_runfiles(targets):
    runfiles = depset(transitive = [target[DefaultInfo].default_runfiles.files for target in targets])
    return [file for file in runfiles.to_list() if file.extension == "kpack" or file.is_directory]

def _kernel_audit_test_impl(ctx):
    attrs, label = ctx.attr, display_label(ctx.label)
    refuse_line_breaks(label, attrs.runtimes + attrs.waivers + attrs.include + attrs.sidecar_dirs)
    script, outputs, info = declare_script(ctx, ["full", "brief"])
    sidecars = _sidecars_in_runfiles(attrs.srcs + attrs.against)
    run_generator(
        ctx,
        "audit",
        ctx.label,
        {
            "against": ctx.files.against,
            "arch": listed_devices(ctx),
            "device": parse_devices(attrs.devices, "%s: devices" % label),
            "include": attrs.include,
            "runtime": attrs.runtimes,
            "script": script,
            "sidecar": sidecars,
            "sidecar_dir": attrs.sidecar_dirs,
            "src": ctx.files.srcs,
            "waiver": attrs.waivers,
        },
        inputs = ctx.files.srcs + ctx.files.against + sidecars,
        outputs = outputs,
        zstd = True,
        # A worker sees all earlier outputs, so it could find a side-car that is not among the inputs.
        worker = False,
        mnemonic = "KernelAudit",
        progress_message = "Auditing the device code for %{label}",
    )
    return [info]

_kernel_audit_test = rule(
    implementation = _kernel_audit_test_impl,
    attrs = ARCHS_ATTR | SCRIPT_ATTR | ZSTD_ATTR | {
        "against": attr.label_list(allow_files = True),
        "devices": attr.string_list(),
        "include": attr.string_list(),
        "runtimes": attr.string_list(),
        "sidecar_dirs": attr.string_list(),
        "srcs": attr.label_list(allow_files = True, allow_empty = False, mandatory = True),
        "waivers": attr.string_list(),
    },
    toolchains = [GENERATOR],
    **VERDICT_TEST
)

def kernel_audit_test(name, srcs, devices = [], runtimes = [], waivers = [], include = [], sidecar_dirs = [], against = [], **kwargs):
    """A test that what you ship has code for your devices, whether in maps or compiled by nvcc or hipcc.

    It needs no GPU, and loads and runs nothing that it reads. See docs/audit.md.

    Args:
      name: The test's name.
      srcs: Programs, libraries, wheels, tars, zips or directories. A program's or library's side-cars
        are taken from its runfiles, but an archive must hold its own.
      devices: Each binary must have code for those of these devices whose vendor it has code for.
        They are written as for the arch flag, which also takes product names such as `H100`.
      runtimes: The oldest versions that the release supports, such as `cuda=12.4` or `rocm=6.2`.
      waivers: Binaries or kernels that a device may lack, each `NAME@DEVICE` or `NAME`. Both parts are patterns.
      include: Globs that choose among the files of the archives and directories. By default, all are read.
      sidecar_dirs: The folders within an archive that the program names for its side-cars.
      against: An older release. The test fails if this one lost a GPU that it had.
      **kwargs: Common attributes of tests.
    """
    _kernel_audit_test(
        name = name,
        srcs = srcs,
        against = against,
        devices = devices,
        include = include,
        runtimes = runtimes,
        sidecar_dirs = sidecar_dirs,
        waivers = waivers,
        zstd = ZSTD_HELPER,
        **({"size": "small"} | kwargs)
    )
