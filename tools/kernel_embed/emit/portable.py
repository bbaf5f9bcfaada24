"""Writes a pack as C++ source, for toolchains that do not support .incbin.

The pack becomes an array of 64-bit numbers. That takes an eighth of the tokens of a byte array, and
avoids MSVC's limits on string literals.
"""

from __future__ import annotations

import struct
from typing import BinaryIO

from ..pack.layout import PAGE
from . import NOTICE
from .per_file import PerFile

_LINE = struct.Struct("<8Q")


def write(out: BinaryIO, symbol: str, pack: BinaryIO) -> None:
    out.write(
        f"// {NOTICE}\n"
        "#if defined(__GNUC__) && !defined(_WIN32)\n#pragma GCC visibility push(hidden)\n#endif\n"
        f'extern "C" {{\nalignas({PAGE}) extern const unsigned long long {symbol}[] = {{\n'.encode()
    )
    line = b"%#x," * 8 + b"\n"
    while piece := pack.read(1 << 16):
        out.write(b"".join([line % words for words in _LINE.iter_unpack(piece)]))
    out.write(
        b"};\n}\n#if defined(__GNUC__) && !defined(_WIN32)\n#pragma GCC visibility pop\n#endif\n"
    )


def write_arrays(out: BinaryIO, per_file: PerFile, shard: BinaryIO) -> None:
    """C++ cannot name a part of an array, so in this form each of the `symbols` is a copy."""
    out.write(b"#include <stddef.h>\n#include <stdint.h>\n")
    for name, length, entry in per_file.arrays:
        shard.seek(entry.extent.offset)
        data = shard.read(entry.extent.size + 1)  # Includes the NUL after the blob.
        rows = (",".join(map(str, data[at : at + 32])) for at in range(0, len(data), 32))
        array = f"alignas({min(entry.alignment, PAGE)}) extern const unsigned char"
        out.write(_definition(array, name, "[] = {\n" + ",\n".join(rows) + "}"))
        type = f"extern const {per_file.naming.length_type}"
        out.write(_definition(type, length, f" = {entry.extent.size}"))


def _definition(type: str, name: str, rest: str) -> bytes:
    scope, _, own = name.rpartition("::")
    opening = f"namespace {scope}" if scope else 'extern "C"'
    return f"{opening} {{ {type} {own}{rest}; }}\n".encode()
