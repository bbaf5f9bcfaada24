"""One header that is AITER's embedded map all by itself, with nothing else to compile."""

from __future__ import annotations

import os

from ..model import Index
from ..pack.layout import PAGE
from . import quoted, runtime_dir, template

_INCLUDE = '#include "'


def header(index: Index, pack_size: int, pack_path: str, compressed: bool) -> str:
    """Every name carries the index's id, so the header changes whenever a kernel does."""
    needed = ["aiter.h"]
    if compressed:
        needed += ["internal/lazy.h", "internal/unloading.h", "internal/unzstd.h"]
    pasted: set[str] = set()
    return template(
        "standalone_aiter.h.tpl",
        unique=f"ke_{index.id:016x}",
        runtime="".join(_paste(f"kernel_embed/{name}", pasted) for name in needed),
        # Quoted for the assembler, and that again for C++.
        file=quoted(quoted(os.fsencode(os.path.abspath(pack_path))).encode()),
        path=quoted(os.fsencode(os.path.abspath(pack_path))),
        id=f"{index.id:#x}",
        index_offset=str(index.shards[0].size),
        page=str(PAGE),
        size=str(pack_size),
        zstd=str(int(compressed)),
    )


def _paste(name: str, pasted: set[str]) -> str:
    """A header of the runtime, with those that it includes in their places."""
    if name in pasted:
        return ""
    pasted.add(name)
    with open(os.path.join(runtime_dir(), name), encoding="utf-8") as file:
        return "".join(
            _paste(line.split('"')[1], pasted) if line.startswith(_INCLUDE) else line
            for line in file
        )
