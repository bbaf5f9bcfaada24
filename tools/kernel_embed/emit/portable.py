"""A pack as C++ source, for toolchains that cannot take .incbin.

It is an array of 64-bit numbers: an eighth of the tokens of a byte array, and with no string
literal it is clear of MSVC's limits on those.
"""

from __future__ import annotations

import struct
from typing import BinaryIO

from ..pack.layout import PAGE
from . import NOTICE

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
    out.write(b"};\n}\n")
