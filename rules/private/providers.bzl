"""Providers."""

visibility(["//rules/...", "//tests/..."])

ArchsInfo = provider(
    doc = "The value of the flag `//rules:archs`, checked and in canonical form.",
    fields = {"devices": "list[str]: sorted, each once. Empty wants everything."},
)

MapInfo = provider(
    doc = "One map, as an item of `KernelMapInfo.maps`.",
    fields = {
        "label": "Label: of its library.",
        "index": "File: its index, in the format of docs/pack.md.",
        "header": "File: the header that declares its accessor.",
        "namespace": "str: the C++ namespace of its accessor.",
        "unique": "str: the inline namespace within that.",
        "prefix": "str: its attribute.",
        "strip_prefix": "str: its attribute.",
        "sidecar_groups": "tuple[(str, File)]: its own side-cars, each after the name of its output group.",
        "filled_groups": "tuple[str]: those groups that can hold anything, or None if analysis cannot tell.",
    },
)

KernelMapInfo = provider(
    doc = "The maps whose entries a target offers. `kernel_map_aspect` gives it.",
    fields = {
        "maps": "depset[MapInfo]: the target's own map, and those of its transitive deps.",
        "sidecars": "depset[File]: the side-cars of those maps. With `sidecar_per_arch`, a map gives one directory.",
    },
)
