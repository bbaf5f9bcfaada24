"""One reader per format. A file is recognised by its content.

A reader is a module with `read(data, codec) -> list[Code]` that raises InputError on bad input.
`data` is bytes, or a memoryview of a large file, whose slices copy nothing. A text format also
has `recognises(text)`.
"""

from __future__ import annotations

import os
import sys
from types import ModuleType

from ..codec import Zstd
from ..errors import InputError
from ..model import Code
from .binary import Bytes, note_rest, skip_zeros

AMD_FORMATS = ("hsa", "bundle")
STATABLE = ("bundle", "cubin", "fatbin", "hsa", "metal", "metallib", "mlir", "ptx", "spirv")

# A larger file is recognised by this much of its start, and then mapped.
_MAX_READ = 8 << 20

_ELF = b"\x7fELF"
# By e_machine. Any other ELF file is a host's, of use only if TVM put kernels in it.
_ELF_READERS = {b"\xe0\0": "hsa", b"\xbe\0": "cubin"}
# Reader, and the bytes that mark its files at an offset.
_BINARY = (
    ("bundle", 0, b"__CLANG_OFFLOAD_BUNDLE__"),
    ("bundle", 0, b"CCOB"),
    ("fatbin", 0, b"\x50\xed\x55\xba"),
    ("spirv", 0, b"\x03\x02\x23\x07"),
    ("spirv", 0, b"\x07\x23\x02\x03"),
    ("metallib", 0, b"MTLB"),
    ("nvvm", 0, b"\xed\x43\x4e\x7f"),
    ("offload", 0, b"\x10\xff\x10\xad"),
    ("vmfb", 0, b"PK\x03\x04"),
    ("vmfb", 8, b"IREE"),
    ("tvm", 0, b"\x05\0\0\0\0\0\0\0" + b"0.1.0"),
    ("tvm", 0, b"\x05\0\0\0\0\0\0\0" + b"metal"),
    ("tvm", 0, b"\x08\0\0\0\0\0\0\0" + b"metallib"),
)
_TEXT = ("ptx", "mlir", "metal")
# These say where they end, so another may follow. Their readers give only the bytes that they read.
_DELIMITED = frozenset(("hsa", "cubin", "bundle", "fatbin", "spirv", "metallib"))

_READERS: dict[str, ModuleType] = {}
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0)


def read(data: Bytes, codec: Zstd | None = None) -> list[Code]:
    """Everything loadable in a file. Without `codec`, zstd-compressed insides stay unread."""
    return _read_as(_recognise(data), data, codec)


def read_file(path: str, codec: Zstd | None = None, stated: str = "") -> list[Code]:
    """As `read`, for a file of any size. `stated` is one of STATABLE, if the user named one."""
    descriptor = os.open(path, _OPEN_FLAGS)
    try:
        size = os.fstat(descriptor).st_size
        head = os.read(descriptor, min(size, _MAX_READ) + 1)
        if len(head) == size:
            return _read_as(_recognise(head, stated, path), head, codec)
        from . import large

        head += large.read_up_to(descriptor, _MAX_READ - len(head))  # A pipe has no size.
        name = _recognise(head, stated, path)
        return _read_as(name, large.whole(descriptor, head, size, name in _TEXT), codec)
    except OSError as error:
        error.filename = path
        raise
    finally:
        os.close(descriptor)


def read_inner(
    data: Bytes, expected: str | tuple[str, ...], where: str, codec: Zstd | None = None
) -> Code:
    """Reads what a container holds. Naming the formats keeps containers from nesting."""
    allowed = (expected,) if isinstance(expected, str) else expected
    try:
        found = _recognise(data)
        if found == "tvm_library":
            from .strays import refusal

            raise refusal(bytes(data[:64]))
        if found not in allowed:
            raise InputError(f"is {found}, not {' or '.join(allowed)}", "build the file again")
        code: Code = _reader(found).read(data, codec)[0]
    except InputError as error:
        raise type(error)(f"{where}: {error.cause}", error.fix) from None
    note_rest(code, data, len(code.data))
    code.data = data
    code.notes = [f"{where}: {note}" for note in code.notes]
    return code


def refuse_lfs_pointer(data: bytes) -> None:
    if data.startswith((b"version https://git-lfs", b"\xef\xbb\xbfversion https://git-lfs")):
        raise InputError("is a Git LFS pointer, not the file itself", "run `git lfs pull`")


def _read_as(name: str, data: Bytes, codec: Zstd | None) -> list[Code]:
    codes: list[Code] = _reader(name).read(data, codec)
    if name in _DELIMITED and len(codes[0].data) < len(data):
        return _read_joined(codes[0], data, codec)
    return codes


def _read_joined(first: Code, data: Bytes, codec: Zstd | None) -> list[Code]:
    """A driver loads only the part that it is pointed at, so each becomes a blob of its own."""
    view = memoryview(data)
    codes, starts = [first], [0]
    while True:
        end = starts[-1] + len(codes[-1].data)
        start = skip_zeros(view, end)
        name = _binary_format(view[start:])
        if name not in _DELIMITED:
            break
        try:
            codes += _reader(name).read(view[start:], codec)
        except InputError as error:
            raise type(error)(f"its part at byte {start}: {error.cause}", error.fix) from None
        starts.append(start)
    note_rest(codes[-1], view, end)
    for code, start in zip(codes, starts):
        code.data = data[start : start + len(code.data)]
    # So that a file of one part is embedded unchanged.
    codes[-1].data = data[starts[-1] :]
    return codes


def _binary_format(data: Bytes) -> str:
    head = bytes(data[:24])
    if head[:4] == _ELF:
        return _ELF_READERS.get(head[18:20], "tvm_library")
    return next((name for name, at, mark in _BINARY if head.startswith(mark, at)), "")


def _recognise(data: Bytes, stated: str = "", path: str = "") -> str:
    found = _binary_format(data) or _text_format(bytes(data), stated, path)
    if stated and found != stated:
        what = "a host ELF file" if found == "tvm_library" else found
        raise InputError(f"is {what}, not {stated} as stated", "narrow the glob that states it")
    return found


def _text_format(data: bytes, stated: str, path: str) -> str:
    refuse_lfs_pointer(data)
    from .strays import refusal
    from .text import is_text, without_comments

    if is_text(data):
        text = without_comments(data)
        for name in sorted(_TEXT, key=lambda name: name != stated):
            if _reader(name).recognises(text):
                return name
        if stated in _TEXT:
            return stated
        # Nothing in a source of includes and macros says what language it is in.
        if path.lower().endswith(".metal"):
            return "metal"
    raise refusal(data)


def _reader(name: str) -> ModuleType:
    if name not in _READERS:
        __import__(f"{__name__}.{name}")
        _READERS[name] = sys.modules[f"{__name__}.{name}"]
    return _READERS[name]
