"""The LZ4 block format, which nvcc uses within fatbins."""

from __future__ import annotations

from ...errors import malformed
from ..binary import Bytes


def decompress(block: Bytes, size: int, enough: int | None = None) -> bytes:
    """Returns all `size` bytes. If `enough` is given, may stop once it has that many."""
    enough = size if enough is None else enough
    out = bytearray()
    at = 0
    try:
        while at < len(block):
            if enough <= len(out) < size:
                return bytes(out)
            token = block[at]
            literals, at = _length(block, at + 1, token >> 4)
            out += block[at : at + literals]
            at += literals
            if at >= len(block):
                break
            distance = block[at] | block[at + 1] << 8
            length, at = _length(block, at + 2, token & 15)
            length += 4
            if not 0 < distance <= len(out) or len(out) + length > size:
                raise IndexError
            # A match that overlaps its own output repeats.
            start = len(out) - distance
            pattern = out[start : start + length]
            out += (pattern * (length // len(pattern) + 1))[:length]
    except IndexError:
        raise malformed("LZ4 data with an offset or length that is out of range") from None
    if len(out) != size:
        raise malformed(f"LZ4 data that decompresses to {len(out)} bytes, not {size}")
    return bytes(out)


def _length(block: Bytes, at: int, length: int) -> tuple[int, int]:
    more = length == 15
    while more:
        length += block[at]
        more = block[at] == 255
        at += 1
    return length, at
