"""NVIDIA fatbins: cubins, PTX and LTO-IR for several architectures, each perhaps compressed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ... import needs
from ...arch import UNREAD
from ...codec import HOW_TO_READ, Zstd
from ...errors import InputError, malformed
from ...model import Code, Image
from ..binary import Bytes, check_inflated_size, span, unpack
from ..inner import read_inner
from . import cubin, lz4, ptx

_READERS = {"cubin": cubin.read, "ptx": ptx.read}
_KINDS = {1: ("ptx", "compute"), 2: ("cubin", "sm"), 8: ("ltoir", "lto")}
_LZ4, _ZSTD, _ARCH_SPECIFIC, _FAMILY = 0x2000, 0x8000, 0x100000, 0x200000
_OTHER_COMPRESSION = 0x1000 | 0x4000
_ENTRY_HEADER = "<H2xIQI8xI8xQ8xQ"
_HEADER_SIZE, _ENTRY_HEADER_SIZE = 16, 64


class _Entry(NamedTuple):
    kind: int
    sm: int
    flags: int
    contents: Bytes
    stored_size: int
    plain_size: int
    """This and `stored_size` are stated only for a compressed entry."""

    @property
    def target(self) -> str:
        if self.kind not in _KINDS:
            return UNREAD
        suffix = "a" if self.flags & _ARCH_SPECIFIC else "f" if self.flags & _FAMILY else ""
        return f"{_KINDS[self.kind][1]}_{self.sm}{suffix}"


def read(data: Bytes, codec: Zstd | None) -> list[Code]:
    at, size = unpack("<6xHQ", data, 0, "the fatbin's header")
    if at < _HEADER_SIZE:
        raise malformed("the fatbin's header")
    entries = list(_entries(span(memoryview(data), at, size, "the fatbin")))
    if not entries:
        raise InputError("is a fatbin with no device code", "build it with -gencode")
    check_inflated_size(sum(each.plain_size for each in entries if each.flags & (_LZ4 | _ZSTD)))
    code = Code("fatbin", data[: at + size], [])
    taken: dict[str, Code] = {}
    for entry in entries:
        inner = _read_entry(entry, codec)
        code.notes += inner.notes
        first = taken.setdefault(entry.target, inner)
        if first is not inner and inner.format in _READERS:
            code.notes.append(f"has several {entry.target} entries, and the driver loads only one")
            if inner.format == "ptx":
                _keep_common(first, inner)
    code.kernels = [kernel for inner in taken.values() for kernel in inner.kernels]
    code.images = tuple(sorted(inner.images[0] for inner in taken.values()))
    hidden = [e.target for e in entries if e.flags & _ZSTD and not e.target.startswith("lto_")]
    if hidden and not codec:
        code.notes.append(
            f"zstd hides the kernel names of its {', '.join(hidden)} code. {HOW_TO_READ}"
        )
    return [code]


def _keep_common(first: Code, later: Code) -> None:
    """Narrows the first PTX for a target to what holds whichever the driver takes.

    Of several cubins it takes the first. Of several PTX entries it takes the last on a device of
    just that target, and the first on a newer one.
    """
    signatures = {(kernel.name, kernel.args) for kernel in later.kernels}
    first.kernels = [each for each in first.kernels if (each.name, each.args) in signatures]
    (own,), (other,) = first.images, later.images
    worse = max(own, other, key=lambda image: (bool(image.fault), not image.excess_shared_bytes))
    needed = tuple(dict.fromkeys(own.needs + other.needs))
    first.images = (worse._replace(needs=needed, is_unread=own.is_unread or other.is_unread),)


def _entries(body: Bytes) -> Iterator[_Entry]:
    at = 0
    while at < len(body):
        kind, header_size, size, stored_size, sm, flags, plain_size = unpack(
            _ENTRY_HEADER, body, at, "a fatbin entry's header"
        )
        if header_size < _ENTRY_HEADER_SIZE or (kind in _KINDS and not 10 <= sm <= 999):
            raise malformed("a fatbin entry's header")
        contents = span(body, at + header_size, size, "a fatbin entry")
        yield _Entry(kind, sm, flags if kind in _KINDS else 0, contents, stored_size, plain_size)
        at += header_size + size


def _read_entry(entry: _Entry, codec: Zstd | None) -> Code:
    """The entry as code with one image, whose target is the one that the entry's header gives."""
    target = entry.target
    format = _KINDS[entry.kind][0] if entry.kind in _KINDS else ""
    code = Code(format, entry.contents, [], (Image(target, is_unread=format != "ltoir"),))
    if not format:
        code.notes.append(
            f"its entry for sm_{entry.sm} is of unknown kind {entry.kind}, and is not read"
        )
    elif format == "ltoir":
        code.notes.append(f"its {target} entry is LTO-IR, whose kernels are found by key only")
    elif entry.flags & _OTHER_COMPRESSION:
        code.notes.append(f"its {target} entry has an unknown compression, and is not read")
    elif (plain := _plain(entry, codec)) is not None:
        code = read_inner(plain, {format: _READERS[format]}, f"the fatbin's {target} entry")
        code.data = entry.contents  # So that only one entry's plain bytes are kept at a time.
        for kernel in code.kernels:
            kernel.target = target
        if not code.kernels:  # Device functions alone are ordinary here, and need no warning.
            code.notes = []
    image = code.images[0]._replace(target=target)
    if entry.flags & _ZSTD:
        image = image._replace(needs=(*image.needs, needs.ZSTD_FATBIN))
    code.images = (image,)
    return code


def _plain(entry: _Entry, codec: Zstd | None) -> Bytes | None:
    """None if the entry needs zstd, and we have none."""
    if not entry.flags & (_LZ4 | _ZSTD):
        return entry.contents
    stored = bytes(span(entry.contents, 0, entry.stored_size, "a compressed fatbin entry"))
    if entry.flags & _LZ4:
        return lz4.decompress(stored, entry.plain_size)
    return codec.decompress(stored, entry.plain_size) if codec else None
