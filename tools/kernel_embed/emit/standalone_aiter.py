"""One header that is AITER's embedded map all by itself, with nothing to compile or link."""

from __future__ import annotations

import os

from ..model import Index, encode
from . import quoted, runtime_dir, template


def header(index: Index, index_bytes: bytearray, pack_path: str) -> str:
    """Every name carries the index's id, so the header changes whenever a kernel does."""
    (shard,) = index.shards
    rows, at = [], 0
    for entry in index.entries:
        key = encode(entry.key)
        # The index holds the keys in order, each after its length.
        at = index_bytes.index(len(key).to_bytes(4, "little") + key, at) + 4
        rows.append(
            f"        {{{shard.size + at}, {len(key)}, {entry.extent.offset}, {entry.extent.size}}},"
        )
    with open(os.path.join(runtime_dir(), "kernel_embed", "aiter.h"), encoding="utf-8") as file:
        aiter_map = file.read()
    return template(
        "standalone_aiter.h.tpl",
        unique=f"ke_{index.id:016x}",
        aiter_map=aiter_map,
        # Quoted for the assembler, and that again for C++.
        file=quoted(quoted(os.fsencode(os.path.abspath(pack_path))).encode()),
        count=str(len(rows)),
        rows="\n".join(rows),
    )
