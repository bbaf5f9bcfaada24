"""A test double for Apple's compiler, which does not run on Linux: the container, with no code."""

import struct


def metallib_double(*names):
    functions = b""
    for name in names:
        tags = b"NAME" + struct.pack("<H", len(name) + 1) + name.encode() + b"\0TYPE\1\0\2ENDT"
        functions += struct.pack("<I", len(tags) + 4) + tags
    end = 88 + 4 + len(functions)
    header = struct.pack("<4s12x9Q", b"MTLB", end + 16, 88, len(functions), end, 0, end, 0, end, 16)
    return header + struct.pack("<I", len(names)) + functions + bytes(16)
