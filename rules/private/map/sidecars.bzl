"""The target `<name>.sidecars`, and its output groups."""

load("//rules/private:providers.bzl", "KernelMapInfo")
load("//rules/private/arch:archs.bzl", "is_wanted")
load("//rules/private/arch:tables.bzl", "AMD", "NVIDIA")

visibility("//rules/...")

# The group of side-cars that every package needs.
ANY = "any"

def group_names(devices):
    """Only the files' contents tell which archs a map has, so each wanted one gets a group."""
    known = [name for name in AMD if not name.endswith("-generic")] + ["sm_%d" % sm for sm in NVIDIA]
    newer = [device.partition(":")[0] for device in devices if device.startswith(("gfx", "sm_"))]
    return depset([ANY] + [name for name in known if is_wanted(name, devices)] + newer).to_list()

def _kernel_sidecars_impl(ctx):
    info = ctx.attr.pack[KernelMapInfo]
    groups = {}
    for map in info.maps.to_list():
        for name, file in map.sidecar_groups:
            groups.setdefault(name, []).append(file)
    return [
        DefaultInfo(files = info.sidecars, runfiles = ctx.runfiles(transitive_files = info.sidecars)),
        OutputGroupInfo(**{name: depset(files) for name, files in groups.items()}),
    ]

kernel_sidecars = rule(
    implementation = _kernel_sidecars_impl,
    attrs = {"pack": attr.label(providers = [KernelMapInfo])},
)
