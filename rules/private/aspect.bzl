"""An aspect that finds the maps behind a target. A map is a real cc_library, so it cannot return KernelMapInfo itself."""

load(":providers.bzl", "KernelMapInfo")

visibility("//rules/...")

def _kernel_map_aspect_impl(target, ctx):
    if KernelMapInfo in target:
        return []
    found = [
        dependency[KernelMapInfo]
        for name in ("srcs", "deps")
        for dependency in getattr(ctx.rule.attr, name, None) or []
        if type(dependency) == "Target" and KernelMapInfo in dependency
    ]
    return [KernelMapInfo(
        maps = depset(transitive = [info.maps for info in found]),
        sidecars = depset(transitive = [info.sidecars for info in found]),
    )]

kernel_map_aspect = aspect(
    doc = "An aspect that provides `KernelMapInfo` for a map, or for a library that has maps among its `deps`.",
    implementation = _kernel_map_aspect_impl,
    attr_aspects = ["deps"],
)
