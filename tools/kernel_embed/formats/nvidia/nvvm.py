"""NVIDIA's LTO-IR, which nvJitLink takes, and OptiX-IR. Both are opaque after the header.

NVIDIA documents neither, so tests check this reader against what nvcc writes.
"""

from __future__ import annotations

import struct

from ...errors import malformed, truncated
from ...model import Code, Image
from ..binary import Bytes, span, unpack

_OPTIX_LEVEL = 2
_ARCH, _ARCH_SPECIFIC = 0x01, 0x20


def read(data: Bytes, codec: object) -> list[Code]:
    start, level, end, body = unpack("<12xHHII", data, 0, "the IR's header")
    if not start <= end <= body or (end - start) % 4:
        raise malformed("an NVVM IR header whose parts are out of order")
    if body >= len(data):
        raise truncated("the IR", body + 1, len(data))
    options = dict(struct.iter_unpack("<HH", span(data, start, end - start, "the IR's options")))
    format, name, kind = (
        ("optixir", "OptiX-IR", "compute") if level == _OPTIX_LEVEL else ("ltoir", "LTO-IR", "lto")
    )
    code = Code(format, data, [])
    if 10 <= (sm := options.get(_ARCH, 0) // 10) <= 999:
        code.images = (Image(f"{kind}_{sm}" + ("a" if options.get(_ARCH_SPECIFIC) else "")),)
    code.notes.append(
        f"is {name}, which hides its kernels' names, so it can be found only by its key"
    )
    return [code]
