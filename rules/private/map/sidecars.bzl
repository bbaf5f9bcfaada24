"""The target `<name>.sidecars`, and its output groups."""

load("//rules/private:providers.bzl", "KernelMapInfo")
load("//rules/private/arch:archs.bzl", "is_wanted")
load("//rules/private/arch:tables.bzl", "AMD", "NVIDIA")

visibility("//rules/...")

# The group of side-cars that every package needs.
ANY = "any"

_PROCESSORS = [name for name in AMD if not name.endswith("-generic")] + ["sm_%d" % sm for sm in NVIDIA]

def group_names(devices):
    """Only the files' contents tell which archs a map has, so each wanted one gets a group."""
    newer = [device.partition(":")[0] for device in devices if device.startswith(("gfx", "sm_"))]
    return depset([ANY] + [name for name in _PROCESSORS if is_wanted(name, devices)] + newer).to_list()

def groups_by_folder(sources):
    """The groups that can have code, if each file's folder tells its group.

    Args:
      sources: A list of SourceInfo.

    Returns:
      A tuple of group names, or None if some file could belong to any.
    """
    groups = {}
    for source in sources:
        folders = [part for part in source.key.split("/")[:-1] if part in _PROCESSORS]
        if source.is_data or len(folders) != 1 or not (folders[0] in AMD or source.key.endswith(".cubin")):
            return None
        groups[folders[0]] = None
    return tuple(groups)

def _map_sidecars_impl(ctx):
    info = ctx.attr.pack[KernelMapInfo]
    groups = {}
    for map in info.maps.to_list():
        for name, file in map.sidecar_groups:
            groups.setdefault(name, []).append(file)
    return [
        DefaultInfo(files = info.sidecars, runfiles = ctx.runfiles(transitive_files = info.sidecars)),
        OutputGroupInfo(**{name: depset(files) for name, files in groups.items()}),
    ]

map_sidecars = rule(
    implementation = _map_sidecars_impl,
    attrs = {"pack": attr.label(providers = [KernelMapInfo])},
)
