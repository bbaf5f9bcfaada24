"""One reader per format. A file is recognised by its content, never by its name.

A reader is a module with `read(data, codec) -> list[Code]` that raises InputError on bad input.
A text format also has `recognises(text)`.
"""

from __future__ import annotations

import sys

from ..errors import InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from ..codec import Zstd
    from ..model import Code

AMD_FORMATS = ("hsa", "bundle")

_ELF = b"\x7fELF"
_ELF_MACHINE_AT = 18

# Reader, and the bytes that mark its files as (offset, bytes) pairs. The first match wins.
_BINARY: tuple[tuple[str, tuple[tuple[int, bytes], ...]], ...] = (
    ("hsa", ((0, _ELF), (_ELF_MACHINE_AT, b"\xe0\0"))),
    ("cubin", ((0, _ELF), (_ELF_MACHINE_AT, b"\xbe\0"))),
    ("tvm_library", ((0, _ELF),)),
    ("bundle", ((0, b"__CLANG_OFFLOAD_BUNDLE__"),)),
    ("bundle", ((0, b"CCOB"),)),
    ("fatbin", ((0, b"\x50\xed\x55\xba"),)),
    ("spirv", ((0, b"\x03\x02\x23\x07"),)),
    ("spirv", ((0, b"\x07\x23\x02\x03"),)),
    ("metallib", ((0, b"MTLB"),)),
    ("vmfb", ((0, b"PK\x03\x04"),)),
    ("vmfb", ((8, b"IREE"),)),
    ("tvm", ((0, b"\x05\0\0\0\0\0\0\0" + b"0.1.0"),)),
    ("tvm", ((0, b"\x05\0\0\0\0\0\0\0" + b"metal"),)),
    ("tvm", ((0, b"\x08\0\0\0\0\0\0\0" + b"metallib"),)),
)
_TEXT = ("ptx", "mlir", "metal")


def read(data: bytes, codec: Zstd | None = None) -> list[Code]:
    """Everything loadable in a file. Without `codec`, zstd-compressed insides stay unread."""
    codes: list[Code] = _recognise(data).read(data, codec)
    return codes


def read_inner(
    data: bytes, expected: str | tuple[str, ...], where: str, codec: Zstd | None = None
) -> Code:
    """Reads what a container holds. Naming the formats keeps containers from nesting."""
    allowed = (expected,) if isinstance(expected, str) else expected
    try:
        reader = _recognise(data)
        found = reader.__name__.rpartition(".")[2]
        if found not in allowed:
            raise InputError(f"is {found}, not {' or '.join(allowed)}", "build the file again")
        code: Code = reader.read(data, codec)[0]
    except InputError as error:
        raise InputError(f"{where}: {error.cause}", error.fix) from None
    return code


def refuse_lfs_pointer(data: bytes) -> None:
    if data.startswith((b"version https://git-lfs", b"\xef\xbb\xbfversion https://git-lfs")):
        raise InputError("is a Git LFS pointer, not the file itself", "run `git lfs pull`")


def _binary_reader(data: bytes) -> str:
    for name, marks in _BINARY:
        for offset, mark in marks:
            if not data.startswith(mark, offset):
                break
        else:
            return name
    return ""


def _recognise(data: bytes) -> ModuleType:
    if name := _binary_reader(data):
        return _module(name)
    refuse_lfs_pointer(data)
    from .strays import refusal
    from .text import is_text, without_comments

    if is_text(data):
        text = without_comments(data)
        for reader in map(_module, _TEXT):
            if reader.recognises(text):
                return reader
    raise refusal(data)


def _module(name: str) -> ModuleType:
    qualified = f"{__name__}.{name}"
    if qualified not in sys.modules:
        __import__(qualified)
    return sys.modules[qualified]
