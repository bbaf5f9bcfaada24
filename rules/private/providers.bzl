"""Providers."""

visibility(["//rules/...", "//tests/..."])

ArchsInfo = provider(
    doc = "The value of the flag `//rules:archs`, checked and in canonical form.",
    fields = {"devices": "list[str]: sorted, each once. Empty wants everything."},
)

KernelMapInfo = provider(
    doc = "The maps whose entries a target offers. `kernel_map_aspect` gives it.",
    fields = {
        "maps": """depset[struct]: each with its `label`, its `index` (a File in the format of
docs/pack.md), and the C++ `namespace` and inline namespace `unique` of its accessor.""",
        "sidecars": "depset[File]: the side-cars of those maps.",
    },
)
