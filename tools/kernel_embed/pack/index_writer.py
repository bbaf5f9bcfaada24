"""Writes an index: a map's own entries, and lookup tables that also cover its members'."""

from __future__ import annotations

import zlib

from ..errors import InputError
from ..model import U32_MAX, byte_order, encode
from . import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from ..model import Arg, Entry, Extent, Index, Kernel

_STRINGS_AT = layout.HEADER_SIZE + layout.DIRECTORY.size


def write_index(index: Index, members: Sequence[Index] = (), origins: bool = False) -> bytearray:
    """Also sorts the entries and sets the id. Of entries with one key, the first map's is offered."""
    index.entries.sort(key=lambda entry: byte_order(entry.key))
    index.members = [member.id for member in members]
    writer = _Writer()
    label, namespace = writer.string(index.label), writer.string(index.namespace)
    # First, so that the keys lie together and lookups touch little memory.
    writer.add_lookup([index, *members])
    writer.add_own(index, origins)
    tables = writer.tables
    del writer

    # The strings are most of it, so they stay where they are and the rest joins them.
    out = tables["strings"]
    places = [_STRINGS_AT, len(out) - _STRINGS_AT]
    out += bytes(-len(out) % 8)
    for name, row in list(layout.ROWS.items())[1:]:
        table = tables.pop(name)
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
        self.tables["strings"] += bytes(_STRINGS_AT)
        self._strings: dict[str, int] = {}
        self._lists: dict[tuple[str, ...], tuple[int, int]] = {(): (0, 0)}
        self._args_by_identity: dict[int, tuple[int, int]] = {}
        self._args_by_content: dict[bytes, tuple[int, int]] = {b"": (0, 0)}
        self._own_keys: list[int] = []
        self.string("")

    def _add(self, table: str, *fields: int) -> None:
        self.tables[table] += layout.ROWS[table].pack(*fields)

    def _count(self, table: str) -> int:
        return len(self.tables[table]) // layout.ROWS[table].size

    def _new_string(self, data: bytes) -> int:
        table = self.tables["strings"]
        offset = len(table) - _STRINGS_AT
        table += len(data).to_bytes(4, "little") + data + b"\0"
        return offset

    def string(self, text: str) -> int:
        offset = self._strings.get(text)
        if offset is None:
            offset = self._strings[text] = self._new_string(encode(text))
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
                    pack(
                        string(a.name),
                        string(a.kind),
                        string(a.type),
                        a.offset,
                        a.size,
                        a.set,
                        a.binding,
                    )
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
                self._own_keys[ordinal],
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
        # Under a quarter full, so that probes are short and always end.
        mask = (1 << (4 * sum(len(index.entries) for index in maps)).bit_length()) - 1
        row = layout.ROWS["slots"]
        slots = self.tables["slots"] = bytearray(row.size * (mask + 1))
        taken = bytearray(mask + 1)
        names = []
        position, key, key_ref = 0, None, 0
        for entry, member, ordinal, first_kernel in _in_key_order(maps):
            is_first = entry.key != key
            if is_first:
                position, key, encoded = position + 1, entry.key, encode(entry.key)
                key_ref = self._new_string(encoded)
                slot = layout.key_hash(encoded) & mask
                while taken[slot]:
                    slot = slot + 1 & mask
                taken[slot] = 1
                row.pack_into(slots, slot * row.size, key_ref, position)
                self._add("order", member, ordinal)
                for number, kernel in enumerate(entry.kernels, first_kernel):
                    for name in (kernel.name, *kernel.aliases):
                        names.append((name, member, number))
            if member == 0:
                self._own_keys.append(key_ref)
        names.sort(key=lambda row: byte_order(row[0]))
        for name, member, number in names:
            self._add("names", self.string(name), member, number)


def _in_key_order(maps: list[Index]) -> Iterable[tuple[Entry, int, int, int]]:
    """Each entry with its map, its place there and its first kernel's. Equal keys stay in map order."""

    def rows() -> Iterator[tuple[Entry, int, int, int]]:
        for member, index in enumerate(maps):
            first_kernel = 0
            for ordinal, entry in enumerate(index.entries):
                yield entry, member, ordinal, first_kernel
                first_kernel += len(entry.kernels)

    return rows() if len(maps) == 1 else sorted(rows(), key=lambda row: byte_order(row[0].key))
