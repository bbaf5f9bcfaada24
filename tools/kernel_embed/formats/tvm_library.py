"""Shared libraries that TVM exported. Gives the Metal and HIP kernels inside."""

from __future__ import annotations

from ..errors import InputError
from ..model import Code, decode
from . import tvm
from .binary import Cursor, span
from .elf import ADDRESS, SHT_DYNSYM, Elf
from .strays import refusal

# The symbol that holds the modules in TVM 0.22 and later, in 0.21, and before.
_SYMBOL, _SYMBOL_0_21, _SYMBOL_0_20 = (
    "__tvm_ffi__library_bin",
    "__tvm_ffi_library_bin",
    "__tvm_dev_mblob",
)
_SYMBOLS = (_SYMBOL, _SYMBOL_0_21, _SYMBOL_0_20)


def read(data: bytes, codec: object) -> list[Code]:
    if not any(symbol.encode() in data for symbol in _SYMBOLS):
        raise refusal(data)
    elf = Elf(data)
    for name, _, index, address, size in elf.symbols(SHT_DYNSYM):
        if name in _SYMBOLS and index:
            section = elf.section(index)
            start = max(address - section[ADDRESS], 0)
            blob = span(elf.contents(section), start, size, name)
            cursor = Cursor(tvm.take_string(Cursor(blob)))
            codes = (
                _modules(cursor)
                if name == _SYMBOL
                else _unsized_modules(cursor, name == _SYMBOL_0_21)
            )
            if codes:
                return codes
            raise InputError("is a TVM library with no device code", "build it for metal or rocm")
    raise refusal(data)


def _modules(cursor: Cursor) -> list[Code]:
    rows = tvm.take_vector(cursor, "<Q")
    tvm.take_vector(cursor, "<Q")
    codes = []
    for _ in rows[1:]:
        kind = decode(tvm.take_string(cursor))
        payload = Cursor(b"" if kind == "_lib" else tvm.take_string(cursor))
        if kind in ("metal", "hip", "cuda", "opencl", "vulkan", "webgpu"):
            codes += _device_module(kind, payload, extra_tags=True)
    return codes


def _unsized_modules(cursor: Cursor, extra_tags: bool) -> list[Code]:
    """Before 0.22 a payload has no length, so no kind can be skipped."""
    codes = []
    for _ in range(cursor.count("<Q", 8, "TVM's module list")):
        kind = decode(tvm.take_string(cursor))
        if kind == "_import_tree":
            tvm.take_vector(cursor, "<Q")
            tvm.take_vector(cursor, "<Q")
        elif kind != "_lib":
            codes += _device_module(kind, cursor, extra_tags)
    return codes


def _device_module(kind: str, cursor: Cursor, extra_tags: bool) -> list[Code]:
    if kind == "metal":
        return tvm.read_metal(cursor, whole=False)
    if kind == "hip":
        return [tvm.read_hip(cursor, extra_tags)]
    raise InputError(
        f"holds a TVM module of kind '{kind[:40]}', and we read metal and hip",
        "have TVM write that module's own file, and embed that",
    )
