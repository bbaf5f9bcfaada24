"""Reads an index of format version 1, whose layout never changes. docs/internals/pack.md has the differences."""

from __future__ import annotations

import struct

from ..model import Entry, Extent, Index, Shard
from . import layout
from .rows import Strings, Traits, cut_out, items, to_arg
from .schema import Row, span

_NO_DICTIONARY = 0xFFFFFFFF


def _row(fields: str) -> Row:
    """Builds a row from field names. A field is u32 unless it is written as `name:type`."""
    lines = (
        field.replace(":", " ") if ":" in field else f"{field} u32" for field in fields.split()
    )
    return Row("", "\n".join(lines))


# The tables in directory order. They are followed by the lookup tables, which only C++ reads.
_TABLES = {
    "lists": _row("text"),
    "shards": _row("id:u64 size:u64 file"),
    "extents": _row(
        "offset:u64 size:u64 stored_size:u64 shard crc stored_crc codec dictionary alignment"
    ),
    "entries": _row("key format origin archs:Run kernels:Run"),
    "kernels": _row(
        "name target entry params:Run aliases:Run launch_tags:Run "
        "workgroup_x workgroup_y workgroup_z args_size max_workgroup_size shared_bytes "
        "dynamic_shared_bytes private_bytes wavefront_size scalar_registers vector_registers"
    ),
    "args": _row("name kind type offset size set binding"),
    "members": _row("id:u64"),
}


def read(data: bytes) -> Index:
    label, accessor, strings_at, strings_size, *places = struct.unpack_from(
        f"<{4 + 2 * len(_TABLES)}I", data, layout.HEADER_SIZE
    )
    rows = {
        name: row.read(cut_out(data, offset, count * row.size))
        for (name, row), offset, count in zip(_TABLES.items(), places[::2], places[1::2])
    }
    strings = Strings(cut_out(data, strings_at, strings_size))
    texts = [strings[row.text] for row in rows["lists"]]
    args = [to_arg(row, strings) for row in rows["args"]]
    kernels = [Traits(r, strings, args, texts).kernel(strings[r.name]) for r in rows["kernels"]]
    shards = [Shard(strings[row.file], row.id, row.size) for row in rows["shards"]]
    extents = [Extent(shards[row.shard], row.offset, row.size, row.crc) for row in rows["extents"]]
    for extent, row in zip(extents, rows["extents"]):
        extent.stored_size, extent.stored_crc = row.stored_size, row.stored_crc
        extent.codec = row.codec
        if row.dictionary != _NO_DICTIONARY:
            if rows["extents"][row.dictionary].dictionary != _NO_DICTIONARY:
                raise ValueError
            extent.bases = (extents[row.dictionary],)
    entries = []
    for number, row in enumerate(rows["entries"]):
        archs, own = items(texts, span(row.archs)), list(items(kernels, span(row.kernels)))
        alignment = rows["extents"][number].alignment
        entries.append(Entry(strings[row.key], strings[row.format], archs, own, alignment, ""))
        entries[-1].extent = extents[number]
    index = Index(strings[label], entries, shards, strings[accessor])
    index.members = [row.id for row in rows["members"]]
    return index
