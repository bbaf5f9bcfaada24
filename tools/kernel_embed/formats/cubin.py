"""NVIDIA cubins. NVIDIA documents little of them, so tests hold this reader to ptxas's own reports."""

from __future__ import annotations

import math

from ..errors import InputError, malformed
from ..model import Arg, Code, Kernel
from .binary import Cursor, u32, unpack
from .elf import ET_REL, SHT_NOBITS, SHT_SYMTAB, SIZE, Elf

_STO_CUDA_ENTRY = 0x10
# NVIDIA's own section types for global, local and shared memory, which take no room in the file.
_UNSTORED = (SHT_NOBITS, 0x70000007, 0x70000009, 0x7000000A, 0x70000015)
# From sm_90 on, a kernel's shared section starts with bytes that the system keeps.
_RESERVED_SHARED = 1024

# Attributes in .nv.info sections, and in .nv.compat.
_MAX_THREADS, _REQUIRED_THREADS, _FRAME_SIZE = 0x05, 0x10, 0x11
_PARAMETER, _PARAMETERS_SIZE, _REGISTERS, _LARGE_PARAMETER = 0x17, 0x19, 0x2F, 0x45
_COMPAT_ARCH_SPECIFIC = 0x09


def read(data: bytes, codec: object) -> list[Code]:
    elf = Elf(data, _UNSTORED)
    if elf.type == ET_REL:
        raise InputError(
            "is relocatable device code, which the driver cannot load",
            "link it with nvcc -dlink -cubin, or build it without -rdc",
        )
    sections = elf.sections_by_name()

    def contents(name: str) -> bytes:
        return elf.contents(sections[name]) if name in sections else b""

    sm, target = _target(elf, contents(".nv.compat"), contents(".note.nv.tkinfo"))
    by_symbol = {}
    for attribute, value in _attributes(contents(".nv.info")):
        if attribute in (_REGISTERS, _FRAME_SIZE):
            symbol, amount = unpack("<II", value, 0, "a kernel attribute")
            by_symbol[attribute, symbol] = amount
    kernels: dict[str, Kernel] = {}
    for symbol, (name, other, section, _, _) in enumerate(elf.symbols(SHT_SYMTAB)):
        if not (other & _STO_CUDA_ENTRY and section) or name in kernels:
            continue
        kernel = kernels[name] = _kernel(name, target, contents(f".nv.info.{name}"))
        kernel.vector_registers = by_symbol.get((_REGISTERS, symbol), 0)
        kernel.private_bytes = by_symbol.get((_FRAME_SIZE, symbol), 0)
        if shared := sections.get(f".nv.shared.{name}"):
            reserved = _RESERVED_SHARED if sm >= 90 and shared[SIZE] >= _RESERVED_SHARED else 0
            kernel.shared_bytes = u32(shared[SIZE] - reserved, "a kernel's shared memory")
    return [Code("cubin", data, (target,), list(kernels.values()))]


def _target(elf: Elf, compat: bytes, tool_note: bytes) -> tuple[int, str]:
    if elf.abi_version < 8:
        sm, specific = elf.flags & 0xFF, bool(elf.flags & 0x800)
    else:
        sm = elf.flags >> 8 & 0xFF
        specific = bool(elf.flags & 0x8) or (_COMPAT_ARCH_SPECIFIC, b"\1\0") in _attributes(compat)
    if sm < 10:
        raise malformed("a cubin that names no architecture")
    # Family code differs from plain code only in the options that ptxas recorded.
    family = f"sm_{sm}f".encode() in tool_note
    return sm, f"sm_{sm}" + ("a" if specific else "f" if family else "")


def _attributes(section: bytes) -> list[tuple[int, bytes]]:
    """Each record is a form, an attribute and two bytes: the value, or in form 4 its length."""
    cursor = Cursor(section)
    records = []
    while cursor.left:
        form, attribute = cursor.unpack("<BB", "a kernel attribute")
        size = cursor.unpack("<H", "a kernel attribute")[0] if form == 4 else 2
        records.append((attribute, cursor.take(size, "a kernel attribute")))
    return records


def _kernel(name: str, target: str, info: bytes) -> Kernel:
    kernel = Kernel(name, target)
    kernel.wavefront_size = 32
    args = {}
    for attribute, value in _attributes(info):
        if attribute in (_PARAMETER, _LARGE_PARAMETER):
            ordinal, offset, bits = unpack("<4xHHI", value, 0, "a kernel parameter")
            size = bits >> 18 if attribute == _PARAMETER else bits & 0xFFFF
            args[ordinal] = Arg(kind="by_value", offset=offset, size=size)
        elif attribute == _PARAMETERS_SIZE:
            (kernel.args_size,) = unpack("<H", value, 0, "the parameters' size")
        elif attribute in (_MAX_THREADS, _REQUIRED_THREADS):
            threads = unpack("<III", value, 0, "a thread limit")
            kernel.max_workgroup_size = u32(math.prod(threads), "a thread limit")
            if attribute == _REQUIRED_THREADS:
                kernel.workgroup_size = threads
    kernel.args = tuple(args[ordinal] for ordinal in sorted(args))
    return kernel
