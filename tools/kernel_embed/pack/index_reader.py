"""Reads an index back into the model."""

from __future__ import annotations

import struct
import zlib

from ..model import Arg, Entry, Extent, Index, Kernel, Shard, decode
from . import layout


def read_index(data: bytes) -> Index:
    """The index that `data` starts with."""
    kind, size, id, body_crc = layout.parse_header(data[: layout.HEADER_SIZE])
    if size > len(data):
        raise layout.cut()
    if kind != layout.INDEX or zlib.crc32(memoryview(data)[layout.HEADER_SIZE : size]) != body_crc:
        raise layout.corrupt("its index fails its checksum")
    try:
        index = _Reader(data[:size]).index()
    except (IndexError, struct.error):
        raise layout.corrupt("its index refers outside itself") from None
    index.id = id
    return index


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._label, self._namespace, *places = layout.DIRECTORY.unpack_from(
            data, layout.HEADER_SIZE
        )
        self._tables = {}
        for (name, row), offset, count in zip(layout.ROWS.items(), places[::2], places[1::2]):
            self._tables[name] = data[offset : offset + count * row.size]
            if len(self._tables[name]) != count * row.size:
                raise IndexError
        self._strings: dict[int, str] = {}
        self._lists: dict[tuple[int, int], tuple[str, ...]] = {}
        self._arg_lists: dict[tuple[int, int], tuple[Arg, ...]] = {}

    def _rows(self, table: str, first: int = 0, count: int = -1) -> list[tuple[int, ...]]:
        row, data = layout.ROWS[table], self._tables[table]
        if count >= 0:
            data = data[first * row.size : (first + count) * row.size]
            if len(data) != count * row.size:
                raise IndexError
        return list(row.iter_unpack(data))

    def _string(self, offset: int) -> str:
        if offset not in self._strings:
            table = self._tables["strings"]
            end = offset + 4 + struct.unpack_from("<I", table, offset)[0]
            if table[end]:
                raise IndexError
            self._strings[offset] = decode(table[offset + 4 : end])
        return self._strings[offset]

    def _list(self, first: int, count: int) -> tuple[str, ...]:
        if (first, count) not in self._lists:
            rows = self._rows("lists", first, count)
            self._lists[first, count] = tuple(self._string(offset) for (offset,) in rows)
        return self._lists[first, count]

    def _args(self, first: int, count: int) -> tuple[Arg, ...]:
        if (first, count) not in self._arg_lists:
            string = self._string
            self._arg_lists[first, count] = tuple(
                Arg(string(name), string(kind), string(type), offset, size, set, binding)
                for name, kind, type, offset, size, set, binding in self._rows("args", first, count)
            )
        return self._arg_lists[first, count]

    def _kernel(self, row: tuple[int, ...]) -> Kernel:
        kernel = Kernel(self._string(row[0]), self._string(row[1]))
        kernel.args = self._args(row[3], row[4])
        kernel.aliases = self._list(row[5], row[6])
        kernel.launch_tags = self._list(row[7], row[8])
        kernel.workgroup_size = row[9:12]
        (
            kernel.args_size,
            kernel.max_workgroup_size,
            kernel.shared_bytes,
            kernel.dynamic_shared_bytes,
            kernel.private_bytes,
            kernel.wavefront_size,
            kernel.scalar_registers,
            kernel.vector_registers,
        ) = row[12:]
        return kernel

    def _extents(self, shards: list[Shard]) -> list[tuple[Extent, int]]:
        rows = self._rows("extents")
        extents = []
        for offset, size, stored_size, shard, crc, stored_crc, codec, _, alignment in rows:
            extent = Extent(shards[shard], offset, size, crc)
            extent.stored_size, extent.stored_crc, extent.codec = stored_size, stored_crc, codec
            if offset + stored_size >= extent.shard.size or codec > layout.ZSTD:
                raise IndexError
            extents.append((extent, alignment))
        for (extent, _), row in zip(extents, rows):
            if row[7] != layout.NO_DICTIONARY:
                if rows[row[7]][7] != layout.NO_DICTIONARY:
                    raise IndexError
                extent.dictionary = extents[row[7]][0]
        return extents

    def index(self) -> Index:
        string = self._string
        shards = [Shard(string(file), id, size) for id, size, file in self._rows("shards")]
        extents = self._extents(shards)
        kernels = [self._kernel(row) for row in self._rows("kernels")]
        entries = []
        for ordinal, row in enumerate(self._rows("entries")):
            key, format, origin, first_arch, arch_count, first_kernel, kernel_count = row
            extent, alignment = extents[ordinal]
            entry = Entry(
                string(key),
                string(format),
                self._list(first_arch, arch_count),
                kernels[first_kernel : first_kernel + kernel_count],
                alignment,
                string(origin),
            )
            entry.extent = extent
            entries.append(entry)
        index = Index(string(self._label), entries, shards, string(self._namespace))
        index.members = [id for (id,) in self._rows("members")]
        return index
