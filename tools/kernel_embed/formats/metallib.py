"""Apple's compiled Metal libraries. Apple does not document them; this reads only the names."""

from __future__ import annotations

from ..errors import InputError, truncated
from ..model import Code, Kernel
from .binary import Cursor, c_string, span, unpack


def read(data: bytes, codec: object) -> list[Code]:
    size, *ranges = unpack("<16x9Q", data, 0, "the metallib's header")
    if size > len(data):
        raise truncated("the metallib", size, len(data))
    for offset, length in zip(ranges[::2], ranges[1::2]):
        span(data, offset, length, "a metallib section")
    code = Code("metallib", data, (), [])
    try:
        code.kernels = [Kernel(name, "metal") for name in _function_names(Cursor(data, ranges[0]))]
    except InputError:
        code.notes.append(
            "has a function list that we cannot read; name its kernels in an info file"
        )
    return [code]


def _function_names(cursor: Cursor) -> list[str]:
    """A count, then per function a size and tagged fields up to ENDT."""
    names = []
    for _ in range(cursor.count("<I", 8, "the function list")):
        cursor.take(4, "a function")
        while (tag := cursor.take(4, "a tag")) != b"ENDT":
            value = cursor.take(cursor.unpack("<H", "a tag")[0], "a tag")
            if tag == b"NAME":
                names.append(c_string(value, 0))
    return names
