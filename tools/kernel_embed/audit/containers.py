"""Adds a host file's fatbins and bundles to its Binary, reading as little of them as possible."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import NamedTuple

from .. import files
from ..codec import Zstd
from ..errors import InputError, Reporter
from ..formats import code_sizes
from ..formats.amd import bundle
from ..formats.binary import Bytes
from ..formats.host import device_code
from ..formats.host.binary import read_container
from ..formats.host.device_code import Container
from ..formats.nvidia import fatbin
from ..formats.parts import Part
from ..model import Entry, Image, Kernel
from .binary import Binary

# An image without kernels is only a few KB of tables, so a summary assumes a larger one has kernels.
_LARGEST_EMPTY = 8 << 10
_EXAMPLE_CONTAINERS = 2


class Depth(NamedTuple):
    """How much to read besides the headers."""

    kernels: bool = False
    """Whether to read every container in full, which a gate requires."""
    sizes: bool = False


class _Outline(NamedTuple):
    container: Container
    entry: Entry
    smallest: int
    """The uncompressed size of the container's smallest image."""


def add(
    binary: Binary, data: memoryview, codec: Zstd | None, depth: Depth, reporter: Reporter
) -> None:
    found = device_code.find(data)
    outlines = []
    for done, container in enumerate(found.containers):
        reporter.progress(f"reading {binary.name}:", done, len(found.containers))
        try:
            if outline := _outline(binary, container, codec, depth):
                outlines.append(outline)
        except InputError as error:
            raise type(error)(f"at {container.where}: {error.cause}", error.fix) from None
        files.forget(data)
    if not depth.kernels:
        outlines = _with_examples(outlines, codec)
    binary.containers = [outline.entry for outline in outlines]

    binary.notes += found.unjudged
    # Neither of these notes is about code that a GPU would load from this file.
    harmless = (device_code.WAS_LINKED, device_code.WITHOUT_BYTES)
    binary.unjudged += [words for words in found.unjudged if words not in harmless]
    if found.containers and found.containers[0].member:
        binary.notes.append(
            "is an archive, so all its members were judged, and not only those in use"
        )
    count, size, archs = 0, 0, set[str]()
    for own_size, targets in device_code.fatbins_among_data(found):
        count, size, archs = count + 1, size + own_size, archs | targets
    if count:
        binary.notes.append(
            f"has {count:,} fatbin(s) among its data ({size:,} bytes, for {', '.join(sorted(archs))}). "
            "They were not judged, since its own code chooses which to load"
        )


def count_part(binary: Binary, part: Part, depth: Depth) -> None:
    target = part.image.target or "unread"
    binary.bytes_by_arch[target] += part.stored_size
    binary.images_by_arch[target] += 1
    if depth.sizes and (plain := part.plain()) is not None:
        for name, size in code_sizes.of(part.format, plain).items():
            binary.kernel_sizes.setdefault((name, target), []).append(size)


def _outline(
    binary: Binary, container: Container, codec: Zstd | None, depth: Depth
) -> _Outline | None:
    """Returns None for a container without kernels, such as the one nvcc adds for its link step."""
    images: dict[str, Image] = {}
    sizes = []
    for part in parts_of(container.format, container.data, codec):
        count_part(binary, part, depth)
        images.setdefault(part.image.target, part.image)
        sizes.append(part.plain_size)
    key = f"{container.member}: {container.where}" if container.member else container.where
    held = tuple(sorted(images.values()))
    archs = tuple(image.target for image in held if image.target)
    entry = Entry(key, container.format, archs, [], 0, "", held)
    outline = _Outline(container, entry, min(sizes))
    if depth.kernels or max(sizes) <= _LARGEST_EMPTY:
        return outline if _read_kernels(outline, codec) else None
    return outline


def _read_kernels(outline: _Outline, codec: Zstd | None) -> bool:
    """Fills in the outline's entry, and returns whether the container may have any kernels."""
    code = read_container(outline.container, codec)
    # Only the names are kept, since a wheel can have hundreds of thousands of kernels.
    outline.entry.kernels = [Kernel(sys.intern(k.name), k.target) for k in code.kernels]
    outline.entry.images = code.images
    return bool(code.kernels) or any(i.is_unread or "lto_" in i.target for i in code.images)


def parts_of(format: str, data: Bytes, codec: Zstd | None) -> Iterator[Part]:
    return fatbin.parts(data, codec) if format == "fatbin" else bundle.parts(data, codec)


def _with_examples(outlines: list[_Outline], codec: Zstd | None) -> list[_Outline]:
    """Reads kernel names from a few containers that lack an arch, to show as examples.

    Only such containers can make a verdict partial. Those found to have no kernels are dropped.
    """
    alike: dict[frozenset[str], list[_Outline]] = {}
    for outline in outlines:
        usable = frozenset(image.target for image in outline.entry.images if not image.fault)
        alike.setdefault(usable, []).append(outline)
    everything, empty = frozenset[str]().union(*alike), set()
    for archs, group in alike.items():
        examples = 0
        for outline in sorted(group, key=lambda each: each.smallest):
            if archs == everything or examples == _EXAMPLE_CONTAINERS:
                break
            if outline.entry.kernels or _read_kernels(outline, codec):
                examples += 1
            else:
                empty.add(outline.entry)
    return [outline for outline in outlines if outline.entry not in empty]
