"""A test double for Apple's compiler, which does not run on Linux: the container, with no code."""

import hashlib
import struct


def _tag(name, value):
    return name + struct.pack("<H", len(value)) + value


def metallib_double(*names, bitcode=b"\xde\xc0\x17\x0b" * 4, air=None):
    functions = b""
    for name in names:
        tags = _tag(b"NAME", name.encode() + b"\0") + _tag(b"TYPE", b"\2")
        tags += _tag(b"HASH", hashlib.sha256(bitcode).digest()) + _tag(b"OFFT", bytes(24))
        if air:
            tags += _tag(b"VERS", struct.pack("<4H", *air, 0, 0))
        tags += _tag(b"MDSZ", struct.pack("<Q", len(bitcode))) + b"ENDT"
        functions += struct.pack("<I", len(tags) + 4) + tags
    end, size = 88 + 4 + len(functions), len(bitcode)
    header = struct.pack(
        "<4s12x9Q", b"MTLB", end + size, 88, len(functions), end, 0, end, 0, end, size
    )
    return header + struct.pack("<I", len(names)) + functions + bitcode
