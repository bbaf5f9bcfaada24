"""A map's contents as JSON. docs/command.md describes the fields."""

from __future__ import annotations

import json

from .model import ARG_NUMBERS, ARG_TEXTS, KERNEL_NUMBERS, Entry, Index, Kernel, encode
from .pack import layout

VERSION = 1


def offered(indexes: list[Index]) -> list[tuple[Index, Entry]]:
    """The entries of some maps in key order.

    One that several of them have is listed once: with the strictest alignment, and then the first.
    """
    distinct: dict[tuple[bytes, int, int], tuple[Index, Entry]] = {}
    for index in indexes:
        for entry in index.entries:
            identity = (encode(entry.key), entry.extent.size, entry.extent.crc)
            if identity not in distinct or entry.alignment > distinct[identity][1].alignment:
                distinct[identity] = (index, entry)
    return [distinct[identity] for identity in sorted(distinct)]


def size_by_arch(entries: list[Entry]) -> dict[str, dict[str, int]]:
    """A blob for several archs counts once, under all their names joined."""
    totals: dict[str, dict[str, int]] = {}
    for entry in entries:
        total = totals.setdefault(",".join(entry.archs), {"files": 0, "size": 0, "stored_size": 0})
        total["files"] += 1
        total["size"] += entry.extent.size
        total["stored_size"] += entry.extent.stored_size
    return dict(sorted(totals.items()))


def describe(indexes: list[Index]) -> dict[str, object]:
    rows = offered(indexes)
    return {
        "manifest_version": VERSION,
        "maps": [index.label for index in indexes],
        "size_by_arch": size_by_arch([entry for _, entry in rows]),
        "entries": [_entry(index, entry) for index, entry in rows],
    }


def dumps(description: dict[str, object]) -> str:
    """One line per entry: readable by grep and diff, and written by json's fast encoder."""
    fields = []
    for name, value in description.items():
        text = json.dumps(value)
        if name == "entries" and isinstance(value, list) and value:
            text = "[\n    " + ",\n    ".join(map(json.dumps, value)) + "\n  ]"
        fields.append(f'  "{name}": {text}')
    return "{\n" + ",\n".join(fields) + "\n}\n"


def _entry(index: Index, entry: Entry) -> dict[str, object]:
    extent = entry.extent
    return {
        "key": entry.key,
        "map": index.label,
        "format": entry.format,
        "archs": entry.archs,
        "size": extent.size,
        "stored_size": extent.stored_size,
        "crc32": f"{extent.crc:08x}",
        "alignment": entry.alignment,
        "compression": "zstd" if extent.codec == layout.ZSTD else "none",
        "sidecar": {"file": extent.shard.file, "offset": extent.offset}
        if extent.shard.file
        else None,
        "kernels": [describe_kernel(kernel) for kernel in entry.kernels],
    }


def describe_kernel(kernel: Kernel) -> dict[str, object]:
    names = ("name", "target", "aliases", "workgroup_size", *KERNEL_NUMBERS, "launch_tags")
    return {
        **{name: getattr(kernel, name) for name in names},
        "args": [
            {name: getattr(arg, name) for name in ARG_TEXTS + ARG_NUMBERS} for arg in kernel.args
        ],
    }
