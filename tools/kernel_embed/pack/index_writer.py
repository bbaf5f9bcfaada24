"""Writes an index: a map's own entries, and lookup tables that also cover its members'."""

from __future__ import annotations

import struct
import zlib

from ..errors import InputError
from ..model import U32_MAX, encode
from . import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..model import Arg, Entry, Extent, Index, Kernel


def write_index(index: Index, members: Sequence[Index] = (), origins: bool = False) -> bytearray:
    """Also sorts the entries and sets the id. Of entries with one key, the first map's is offered."""
    index.entries.sort(key=lambda entry: encode(entry.key))
    index.members = [member.id for member in members]
    writer = _Writer()
    label, namespace = writer.string(index.label), writer.string(index.namespace)
    writer.add_own(index, origins)
    writer.add_lookup([index, *members])

    out = bytearray(layout.HEADER_SIZE + layout.DIRECTORY.size)
    places = []
    for name, row in layout.ROWS.items():
        table = writer.tables.pop(name)
        places += [len(out), len(table) // row.size]
        out += table
        out += bytes(-len(out) % 8)
    out += bytes(-len(out) % layout.HEADER_SIZE)
    if len(out) > U32_MAX:
        raise InputError("the index would pass 4 GiB", "split the map")
    layout.DIRECTORY.pack_into(out, layout.HEADER_SIZE, label, namespace, *places)
    index.id = layout.content_id(out)
    body_crc = zlib.crc32(memoryview(out)[layout.HEADER_SIZE :])
    out[: layout.HEADER_SIZE] = layout.header(layout.INDEX, len(out), index.id, body_crc)
    return out


class _Writer:
    def __init__(self) -> None:
        self.tables = {name: bytearray() for name in layout.ROWS}
        self._strings: dict[str, int] = {}
        self._lists: dict[tuple[str, ...], tuple[int, int]] = {(): (0, 0)}
        self._args_by_identity: dict[int, tuple[int, int]] = {}
        self._args_by_content: dict[bytes, tuple[int, int]] = {b"": (0, 0)}
        self.string("")

    def _add(self, table: str, *fields: int) -> None:
        self.tables[table] += layout.ROWS[table].pack(*fields)

    def _count(self, table: str) -> int:
        return len(self.tables[table]) // layout.ROWS[table].size

    def string(self, text: str) -> int:
        offset = self._strings.get(text)
        if offset is None:
            table, data = self.tables["strings"], encode(text)
            offset = self._strings[text] = len(table)
            table += len(data).to_bytes(4, "little") + data + b"\0"
        return offset

    def _list(self, texts: tuple[str, ...]) -> tuple[int, int]:
        if texts not in self._lists:
            self._lists[texts] = (self._count("lists"), len(texts))
            for text in texts:
                self._add("lists", self.string(text))
        return self._lists[texts]

    def _args(self, args: tuple[Arg, ...]) -> tuple[int, int]:
        """Kernels share a few long lists, most often as the very same tuple."""
        if id(args) not in self._args_by_identity:
            pack, string = layout.ROWS["args"].pack, self.string
            rows = b"".join(
                [
                    pack(string(a.name), string(a.kind), string(a.type), a.offset, a.size, a.set, a.binding)
                    for a in args
                ]
            )
            if rows not in self._args_by_content:
                self._args_by_content[rows] = (self._count("args"), len(args))
                self.tables["args"] += rows
            self._args_by_identity[id(args)] = self._args_by_content[rows]
        return self._args_by_identity[id(args)]

    def add_own(self, index: Index, origins: bool) -> None:
        for shard in index.shards:
            self._add("shards", shard.id, shard.size, self.string(shard.file))
        for member in index.members:
            self._add("members", member)
        shards = {shard: ordinal for ordinal, shard in enumerate(index.shards)}
        # Entry N has extent N. The dictionaries' extents follow.
        dictionaries: dict[Extent, int] = {}
        first_kernel = 0
        for ordinal, entry in enumerate(index.entries):
            extent, dictionary = entry.extent, layout.NO_DICTIONARY
            if extent.dictionary:
                next_free = len(index.entries) + len(dictionaries)
                dictionary = dictionaries.setdefault(extent.dictionary, next_free)
            self._add_extent(extent, shards[extent.shard], dictionary, entry.alignment)
            self._add(
                "entries",
                self.string(entry.key),
                self.string(entry.format),
                self.string(entry.origin) if origins else 0,
                *self._list(entry.archs),
                first_kernel,
                len(entry.kernels),
            )
            first_kernel += len(entry.kernels)
            for kernel in entry.kernels:
                self._add_kernel(kernel, ordinal)
        for extent in dictionaries:
            self._add_extent(extent, shards[extent.shard], layout.NO_DICTIONARY, 1)

    def _add_extent(self, extent: Extent, shard: int, dictionary: int, alignment: int) -> None:
        self._add(
            "extents",
            extent.offset,
            extent.size,
            extent.stored_size,
            shard,
            extent.crc,
            extent.stored_crc,
            extent.codec,
            dictionary,
            alignment,
        )

    def _add_kernel(self, kernel: Kernel, entry: int) -> None:
        self._add(
            "kernels",
            self.string(kernel.name),
            self.string(kernel.target),
            entry,
            *self._args(kernel.args),
            *self._list(kernel.aliases),
            *self._list(kernel.launch_tags),
            *kernel.workgroup_size,
            kernel.args_size,
            kernel.max_workgroup_size,
            kernel.shared_bytes,
            kernel.dynamic_shared_bytes,
            kernel.private_bytes,
            kernel.wavefront_size,
            kernel.scalar_registers,
            kernel.vector_registers,
        )

    def add_lookup(self, maps: list[Index]) -> None:
        # Key, then map: the order in which the runtime lists them, and in which duplicates lose.
        offered: list[tuple[Entry, int, int, int]] = []
        for member, index in enumerate(maps):
            first_kernel = 0
            for ordinal, entry in enumerate(index.entries):
                offered.append((entry, member, ordinal, first_kernel))
                first_kernel += len(entry.kernels)
        if len(maps) > 1:
            offered.sort(key=lambda row: encode(row[0].key))

        # At most half full, so that probes are short and always end.
        mask = (1 << (2 * len(offered)).bit_length()) - 1
        slots = [0] * (2 * mask + 2)
        names = []
        position, previous = 0, None
        for entry, member, ordinal, first_kernel in offered:
            if entry.key == previous:
                continue
            position, previous = position + 1, entry.key
            self._add("order", member, ordinal)
            slot = layout.key_hash(encode(entry.key)) & mask
            while slots[2 * slot + 1]:
                slot = slot + 1 & mask
            slots[2 * slot : 2 * slot + 2] = self.string(entry.key), position
            for number, kernel in enumerate(entry.kernels, first_kernel):
                names += [(name, member, number) for name in (kernel.name, *kernel.aliases)]
        offered.clear()
        self.tables["slots"] += struct.pack(f"<{len(slots)}I", *slots)
        names.sort(key=lambda row: encode(row[0]))
        for name, member, number in names:
            self._add("names", self.string(name), member, number)
