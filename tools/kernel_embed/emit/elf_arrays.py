"""Defines the arrays and lengths of `symbols` in an ELF object that holds their shard."""

from __future__ import annotations

from .elf_object import CONSTANT, ElfObject
from .per_file import LENGTH_TYPES, PerFile, linker_name

_POINTER_SIZE = 8


def write(out: ElfObject, shard_symbol: str, per_file: PerFile, exported: bool) -> None:
    if not per_file.arrays:
        return
    width = LENGTH_TYPES[per_file.naming.length_type] or _POINTER_SIZE
    lengths = f"{shard_symbol}_lengths"
    sizes = [array.entry.extent.size for array in per_file.arrays]
    out.define(lengths, CONSTANT, b"".join(size.to_bytes(width, "little") for size in sizes))
    for number, (name, length, entry) in enumerate(per_file.arrays):
        out.alias(linker_name(name), shard_symbol, entry.extent.offset, sizes[number], exported)
        out.alias(linker_name(length), lengths, number * width, width, exported)
