"""The target `<name>.sidecars`, and its output groups."""

load("//rules/private:providers.bzl", "KernelMapInfo")
load("//rules/private/arch:archs.bzl", "is_wanted")
load("//rules/private/arch:tables.bzl", "AMD", "NVIDIA")

visibility("//rules/...")

# The output group of the side-cars that every release package needs, whichever devices it is for.
ANY = "any"

_PROCESSORS = [name for name in AMD if not name.endswith("-generic")] + ["sm_%d" % sm for sm in NVIDIA]

def group_names(devices):
    """The names of the output groups. Analysis cannot tell which archs a map's files are for, so every wanted arch gets a group."""
    newer = [device.partition(":")[0] for device in devices if device.startswith(("gfx", "sm_"))]
    return depset([ANY] + [name for name in _PROCESSORS if is_wanted(name, devices)] + newer).to_list()

def groups_by_folder(sources):
    """Finds the groups that can contain code, provided that each file's folder determines its group.

    Args:
      sources: A list of SourceInfo.

    Returns:
      A tuple of group names, or None if the group of some file cannot be told from its folder.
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
