"""The CPUs that we write ELF objects for, with the few instructions that an accessor consists of.

The numbers come from each CPU's ELF ABI. A test compares the instructions with an assembler's.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import NamedTuple


class Relocation(NamedTuple):
    """Asks the linker to fill in a symbol's address, or the distance to it, at `offset`."""

    offset: int
    type: int
    symbol: str
    addend: int = 0


class Instructions(NamedTuple):
    data: bytes
    relocations: tuple[Relocation, ...] = ()


class Cpu(NamedTuple):
    machine: int
    """The CPU's number in the ELF header (e_machine)."""
    feature_property: int
    features: int
    """The bits of `feature_property` that mark the code as compatible with CET or BTI."""
    pointer: int
    """The type of relocation that fills in a 64-bit address."""
    enter: Instructions
    """Starts a function that may be called through a pointer."""
    load: Callable[[str], Instructions]
    """Loads a symbol's address as first argument and as result (whose second word is null)."""
    load_null: Instructions
    """Makes both words of the result null."""
    leave: Instructions
    jump: Callable[[str], Instructions]
    skip_unless_next: Callable[[int], Instructions]
    """Decrements the second argument, and skips this many bytes unless it was zero."""


def joined(*pieces: Instructions) -> Instructions:
    data, relocations = b"", []
    for piece in pieces:
        relocations += [each._replace(offset=len(data) + each.offset) for each in piece.relocations]
        data += piece.data
    return Instructions(data, tuple(relocations))


_R_X86_64_64, _R_X86_64_PC32, _R_X86_64_PLT32 = 1, 2, 4

_X86_64 = Cpu(
    machine=62,
    feature_property=0xC0000002,
    features=0b11,
    pointer=_R_X86_64_64,
    # endbr64
    enter=Instructions(bytes.fromhex("f30f1efa")),
    # lea symbol(%rip), %rax; mov %rax, %rdi; xor %edx, %edx
    load=lambda symbol: Instructions(
        bytes.fromhex("488d0500000000 4889c7 31d2"), (Relocation(3, _R_X86_64_PC32, symbol, -4),)
    ),
    # xor %eax, %eax; xor %edx, %edx
    load_null=Instructions(bytes.fromhex("31c0 31d2")),
    # ret
    leave=Instructions(bytes.fromhex("c3")),
    # jmp symbol@PLT
    jump=lambda symbol: Instructions(
        bytes.fromhex("e900000000"), (Relocation(1, _R_X86_64_PLT32, symbol, -4),)
    ),
    # sub $1, %esi; jae past
    skip_unless_next=lambda size: Instructions(bytes.fromhex(f"83ee01 73{size:02x}")),
)

_R_AARCH64_ABS64, _R_AARCH64_JUMP26 = 257, 282
_R_AARCH64_ADR_PREL_PG_HI21, _R_AARCH64_ADD_ABS_LO12_NC = 275, 277


def _words(*words: int) -> bytes:
    return struct.pack(f"<{len(words)}I", *words)


_AARCH64 = Cpu(
    machine=183,
    feature_property=0xC0000000,
    features=0b111,
    pointer=_R_AARCH64_ABS64,
    # bti c
    enter=Instructions(_words(0xD503245F)),
    # adrp x0, symbol; add x0, x0, :lo12:symbol; mov x1, xzr
    load=lambda symbol: Instructions(
        _words(0x90000000, 0x91000000, 0xAA1F03E1),
        (
            Relocation(0, _R_AARCH64_ADR_PREL_PG_HI21, symbol),
            Relocation(4, _R_AARCH64_ADD_ABS_LO12_NC, symbol),
        ),
    ),
    # mov x0, xzr; mov x1, xzr
    load_null=Instructions(_words(0xAA1F03E0, 0xAA1F03E1)),
    # ret
    leave=Instructions(_words(0xD65F03C0)),
    # b symbol
    jump=lambda symbol: Instructions(
        _words(0x14000000), (Relocation(0, _R_AARCH64_JUMP26, symbol),)
    ),
    # subs w1, w1, #1; b.hs past
    skip_unless_next=lambda size: Instructions(
        _words(0x71000421, 0x54000002 | (1 + size // 4) << 5)
    ),
)

# Keyed by the CPUs' names in `uname -m` and in Bazel's @platforms//cpu.
CPUS = {"x86_64": _X86_64, "aarch64": _AARCH64}
