"""A pack as an ELF object, written directly: no assembler has to hold it in memory."""

from __future__ import annotations

import struct

from ..pack.layout import PAGE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

# e_machine, and the property that keeps CET or BTI on: data has no branches to mark.
CPUS = {"x86_64": (62, 0xC0000002, 0b11), "aarch64": (183, 0xC0000000, 0b111)}

# Where the caller writes the pack. The headers come before and after it.
PACK_OFFSET = PAGE

_PROGBITS, _SYMTAB, _STRTAB, _NOTE = 1, 2, 3, 7
_ALLOC = 2
_GLOBAL_OBJECT, _HIDDEN = 0x11, 2
_NT_GNU_PROPERTY = 5


def finish(out: BinaryIO, cpu: str, symbol: str, alignment: int) -> None:
    """Makes an object of `out`, which holds a pack from PACK_OFFSET to its current position."""
    machine, property_type, features = CPUS[cpu]
    size = out.tell() - PACK_OFFSET
    pack_section = f".rodata.{symbol}"
    names = [
        "",
        symbol,
        pack_section,
        ".note.GNU-stack",
        ".note.gnu.property",
        ".symtab",
        ".strtab",
    ]
    strings = "".join(f"{name}\0" for name in names).encode()

    def header(name: str, kind: int, flags: int, at: int, size: int, *rest: int) -> bytes:
        name_at = strings.index(f"\0{name}\0".encode()) + 1
        return struct.pack("<IIQQQQIIQQ", name_at, kind, flags, 0, at, size, *rest)

    def section(
        name: str, kind: int, flags: int, data: bytes, link: int = 0, row: int = 0
    ) -> bytes:
        at = out.tell()
        out.write(data + bytes(-len(data) % 8))
        return header(name, kind, flags, at, len(data), link, int(kind == _SYMTAB), 8, row)

    note = struct.pack("<III4sIII4x", 4, 16, _NT_GNU_PROPERTY, b"GNU", property_type, 4, features)
    symbols = bytes(24) + struct.pack("<IBBHQQ", 1, _GLOBAL_OBJECT, _HIDDEN, 1, 0, size)
    strings_index = 5
    headers = [
        bytes(64),
        header(pack_section, _PROGBITS, _ALLOC, PACK_OFFSET, size, 0, 0, alignment, 0),
        section(".note.GNU-stack", _PROGBITS, 0, b""),
        section(".note.gnu.property", _NOTE, _ALLOC, note),
        section(".symtab", _SYMTAB, 0, symbols, link=strings_index, row=24),
        section(".strtab", _STRTAB, 0, strings),
    ]
    headers_at = out.tell()
    out.write(b"".join(headers))
    out.seek(0)
    identity = b"\x7fELF\2\1\1"
    out.write(struct.pack("<16sHHI16xQ4x", identity, 1, machine, 1, headers_at))
    out.write(struct.pack("<H4xHHH", 64, 64, len(headers), strings_index))
