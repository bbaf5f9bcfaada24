"""Adds a host file's fatbins and bundles to its Binary, and reads as little of them as it can."""

from __future__ import annotations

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
from ..model import Entry, Image
from .binary import Binary

# An image with no kernel is a few KB of tables. A larger one has something that a device must get.
_LARGEST_EMPTY = 8 << 10
_EXAMPLE_CONTAINERS = 2


class Depth(NamedTuple):
    """How much to read besides the headers."""

    all_odd_names: bool = False
    """The kernels' names of each container whose archs are not those of all others."""
    sizes: bool = False


class _Outline(NamedTuple):
    container: Container
    entry: Entry
    smallest: int
    """The plain size of its smallest image."""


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
    binary.containers = [outline.entry for outline in outlines]
    for outline in _worth_naming(outlines, depth):
        outline.entry.kernels = read_container(outline.container, codec).kernels

    # A device link leaves its input in the file, beside the code that it made.
    is_linked = found.containers and not found.containers[0].member
    for words in found.unjudged:
        if words == device_code.NEEDS_LINK and is_linked:
            words = "also keeps the input of a device link, which no driver loads"
        binary.notes.append(words)
    if found.containers and not is_linked:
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
    """None for a container with no kernel, which nvcc adds for its own link step and so on."""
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
    if max(sizes) <= _LARGEST_EMPTY:
        code = read_container(container, codec)
        entry.kernels, entry.images = code.kernels, code.images
        is_opaque = any(image.is_unread or "lto_" in image.target for image in code.images)
        if not (code.kernels or is_opaque):
            return None
    return _Outline(container, entry, min(sizes))


def parts_of(format: str, data: Bytes, codec: Zstd | None) -> Iterator[Part]:
    return fatbin.parts(data, codec) if format == "fatbin" else bundle.parts(data, codec)


def _worth_naming(outlines: list[_Outline], depth: Depth) -> list[_Outline]:
    """Only where containers differ can a device lack some, and then we name what it lacks."""
    alike: dict[frozenset[str], list[_Outline]] = {}
    for outline in outlines:
        usable = frozenset(image.target for image in outline.entry.images if not image.fault)
        alike.setdefault(usable, []).append(outline)
    everything, chosen = frozenset[str]().union(*alike), []
    for archs, group in alike.items():
        if archs != everything:
            group.sort(key=lambda outline: outline.smallest)
            chosen += group if depth.all_odd_names else group[:_EXAMPLE_CONTAINERS]
    return [outline for outline in chosen if not outline.entry.kernels]
