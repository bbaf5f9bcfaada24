"""NVIDIA fatbins: cubins, PTX and LTO-IR for several architectures, each perhaps compressed."""

from __future__ import annotations

from ...arch import UNREAD
from ...codec import HOW_TO_READ, Zstd
from ...errors import InputError, malformed
from ...model import Code
from ..binary import Bytes, check_inflated_size, span, unpack
from ..inner import read_inner
from . import cubin, lz4, ptx

_READERS = {"cubin": cubin.read, "ptx": ptx.read}
_KINDS = {1: ("ptx", "compute"), 2: ("cubin", "sm"), 8: ("ltoir", "lto")}
_LZ4, _ZSTD, _ARCH_SPECIFIC, _FAMILY = 0x2000, 0x8000, 0x100000, 0x200000
_OTHER_COMPRESSION = 0x1000 | 0x4000
_ENTRY_HEADER = "<H2xIQI8xI8xQ8xQ"
_HEADER_SIZE, _ENTRY_HEADER_SIZE = 16, 64


def read(data: Bytes, codec: Zstd | None) -> list[Code]:
    at, size = unpack("<6xHQ", data, 0, "the fatbin's header")
    if at < _HEADER_SIZE:
        raise malformed("the fatbin's header")
    body = span(memoryview(data), at, size, "the fatbin")
    code = Code("fatbin", data[: at + size], (), [])
    archs, needs_zstd = set(), []
    at = inflated = 0
    while at < len(body):
        kind, header_size, size, stored_size, sm, flags, plain_size = unpack(
            _ENTRY_HEADER, body, at, "a fatbin entry's header"
        )
        if header_size < _ENTRY_HEADER_SIZE or (kind in _KINDS and not 10 <= sm <= 999):
            raise malformed("a fatbin entry's header")
        contents = span(body, at + header_size, size, "a fatbin entry")
        at += header_size + size
        if kind not in _KINDS:
            archs.add(UNREAD)
            code.notes.append(f"its entry for sm_{sm} is of unknown kind {kind}, and is not read")
            continue
        format, prefix = _KINDS[kind]
        target = f"{prefix}_{sm}" + (
            "a" if flags & _ARCH_SPECIFIC else "f" if flags & _FAMILY else ""
        )
        archs.add(target)
        if format == "ltoir":
            code.notes.append(f"its {target} entry is LTO-IR, whose kernels are found by key only")
            continue
        if flags & _OTHER_COMPRESSION:
            code.notes.append(f"its {target} entry has an unknown compression, and is not read")
            continue
        if flags & (_LZ4 | _ZSTD):
            inflated += plain_size
            check_inflated_size(inflated)
            stored = bytes(span(contents, 0, stored_size, "a compressed fatbin entry"))
            if flags & _LZ4:
                contents = lz4.decompress(stored, plain_size)
            elif codec:
                contents = codec.decompress(stored, plain_size)
            else:
                needs_zstd.append(target)
                continue
        inner = read_inner(contents, {format: _READERS[format]}, f"the fatbin's {target} entry")
        for kernel in inner.kernels:
            kernel.target = target
        code.kernels += inner.kernels
        # An entry of device functions alone is ordinary here, and needs no warning.
        code.notes += inner.notes if inner.kernels else ()
    if not archs:
        raise InputError("is a fatbin with no device code", "build it with -gencode")
    if needs_zstd:
        entries = ", ".join(needs_zstd)
        code.notes.append(f"zstd hides the kernel names of its {entries} code. {HOW_TO_READ}")
    code.archs = tuple(sorted(archs))
    return [code]
