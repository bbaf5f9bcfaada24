"""Opens files that are too large to read at once."""

from __future__ import annotations

import mmap
import os

from ..errors import InputError
from .binary import Bytes

MAX_BINARY = 4 << 30
# The limit for text, which takes a few times its size in memory once it is decoded, and for pipes,
# which cannot be memory-mapped.
MAX_IN_MEMORY = 256 << 20

_FIX = "split the file, or put it in kernel_map's data_srcs (--data) to embed it as plain data"


def whole(descriptor: int, head: bytes, size: int, is_text: bool) -> Bytes:
    """The contents of a whole file, given the `head` that has already been read from it."""
    is_pipe = size < len(head)
    limit = MAX_IN_MEMORY if is_text or is_pipe else MAX_BINARY
    if is_pipe:
        head += read_up_to(descriptor, limit + 1 - len(head))
    if max(size, len(head)) > limit:
        raise InputError(f"is over {limit >> 20} MiB, the limit for a file of its kind", _FIX)
    if is_pipe:
        return head
    try:
        return memoryview(mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ))
    except OSError as error:
        raise InputError(
            f"its {size >> 20} MiB cannot be mapped into memory ({error.strerror})", _FIX
        ) from None


def read_up_to(descriptor: int, size: int) -> bytes:
    pieces = []
    while size > 0 and (piece := os.read(descriptor, min(size, 1 << 20))):
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)
