"""The kernel_sidecars rule."""

load("//rules/private:aspect.bzl", "kernel_map_aspect")
load("//rules/private:providers.bzl", "KernelMapInfo")
load("//rules/private/arch:archs.bzl", "is_wanted", "parse_devices")
load("//rules/private/arch:flags.bzl", "ARCHS_ATTR", "listed_devices")
load("//rules/private/toolchains:generator.bzl", "GENERATOR", "display_label", "run_generator")
load(":sidecars.bzl", "ANY")

visibility("//rules/...")

def _maps(ctx, label):
    for target in ctx.attr.maps:
        if KernelMapInfo not in target or not target[KernelMapInfo].maps:
            fail("%s: `maps` has %s, which has no kernel map. Remove it from `maps`." % (label, display_label(target.label)))
    return depset(transitive = [target[KernelMapInfo].maps for target in ctx.attr.maps]).to_list()

def _devices(ctx, label):
    devices, listed = parse_devices(ctx.attr.archs, "%s: archs" % label), listed_devices(ctx)
    processors = [device.partition(":")[0] for device in listed]
    for device in devices:
        if listed and device.startswith(("gfx", "sm_")) and device.partition(":")[0] not in processors:
            fail(("%s: `archs` has %s, but this build is for %s, so the maps have no code for that device. Add it to the arch flag, " +
                  "or build the package through with_archs.") % (label, device, ", ".join(listed)))
    return devices

def _in_own_package(ctx, file):
    """Returns the file, or a symlink to it, in this package. Rules such as py_wheel keep paths, so it must be next to the library."""
    if file.dirname == "/".join([part for part in (ctx.bin_dir.path, ctx.label.workspace_root, ctx.label.package) if part]):
        return file

    # Several kernel_sidecars targets in a package may register the same action, which Bazel then shares.
    link = ctx.actions.declare_file(file.basename)
    ctx.actions.symlink(output = link, target_file = file)
    return link

def _kernel_sidecars_impl(ctx):
    label = display_label(ctx.label)
    devices = _devices(ctx, label)
    chosen, left_out = {}, []
    for map in _maps(ctx, label):
        for group, file in map.sidecar_groups:
            if group != ANY and not is_wanted(group, devices):
                continue
            if map.filled_groups != None and group not in map.filled_groups:
                left_out.append((map.index, file.basename))
                continue
            owner, _ = chosen.setdefault(file.basename, (map.label, file))
            if owner != map.label:
                fail("%s: %s and %s both have a side-car called %s, and one would be lost. Rename one of the maps." %
                     (label, display_label(owner), display_label(map.label), file.basename))

    stamp = ctx.actions.declare_file(ctx.label.name + ".checked")
    indexes = [index for index, _ in left_out]
    run_generator(
        ctx,
        "no_sidecar",
        ctx.label,
        {"index": indexes, "name": [name for _, name in left_out], "stamp": stamp},
        inputs = depset(indexes),
        outputs = [stamp],
        mnemonic = "KernelSidecar",
        progress_message = "Checking the side-cars of %{label}",
    )
    files = [_in_own_package(ctx, file) for _, file in chosen.values()]
    return [
        DefaultInfo(files = depset(files), runfiles = ctx.runfiles(files)),
        OutputGroupInfo(_validation = depset([stamp])),
    ]

kernel_sidecars = rule(
    doc = """Collects the side-car files that one release package needs, directly in this target's Bazel package with no subfolders.

Ship the files next to the library, for example by listing this target in the `srcs` of a `pkg_tar` or the
`deps` of a `py_wheel`. See docs/guides/shipping.md.""",
    implementation = _kernel_sidecars_impl,
    attrs = {
        "archs": attr.string_list(
            doc = "The devices that the release package is for, in the syntax of the arch flag. By default, the side-cars of every arch are collected.",
        ),
        "maps": attr.label_list(
            doc = "The maps whose side-cars to collect, or libraries and programs that have maps among their `deps`. The side-cars of the maps' own deps are included.",
            aspects = [kernel_map_aspect],
            mandatory = True,
            allow_empty = False,
        ),
    } | ARCHS_ATTR,
    toolchains = [GENERATOR],
)
