"""The parts of 64-bit little-endian ELF that the readers share."""

from __future__ import annotations

import struct

from ..errors import malformed, truncated
from .binary import Budget, c_string, span, unpack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

ET_REL, ET_DYN = 1, 3
SHT_SYMTAB, SHT_NOTE, SHT_NOBITS, SHT_DYNSYM = 2, 7, 8, 11
PT_NOTE = 4

_SECTION = struct.Struct("<IIQQQQII16x")
_SEGMENT = struct.Struct("<I4xQ16xQ16x")
_SYMBOL = struct.Struct("<IBBHQQ")

# Positions in a section's tuple.
NAME, TYPE, FLAGS, ADDRESS, OFFSET, SIZE, LINK, INFO = range(8)


class Elf:
    """An ELF file whose tables, sections and segments all lie within its bytes.

    Drivers take a pointer and no length, so this check is what keeps them from reading past the end.
    """

    def __init__(self, data: bytes, unstored_types: tuple[int, ...] = (SHT_NOBITS,)) -> None:
        (
            bits,
            byte_order,
            self.os_abi,
            self.abi_version,
            self.type,
            segments_at,
            sections_at,
            self.flags,
            segment_size,
            segment_count,
            section_size,
            section_count,
            self._names_section,
        ) = unpack("<4xBBxBB7xH14xQQI2xHHHHH", data, 0, "the ELF header")
        if (bits, byte_order) != (2, 1):
            raise malformed("not a 64-bit little-endian ELF file")
        self.data = data
        self.segments = self._table(_SEGMENT, segments_at, segment_size, segment_count, "segment")
        self.sections = self._table(_SECTION, sections_at, section_size, section_count, "section")
        size = len(data)
        for _, offset, length in self.segments:
            if length and offset + length > size:
                raise truncated("a segment", offset + length, size)
        for _, kind, _, _, offset, length, _, _ in self.sections:
            if offset + length > size and kind not in unstored_types:
                raise truncated("a section", offset + length, size)

    def _table(
        self, row: struct.Struct, offset: int, row_size: int, count: int, what: str
    ) -> list[tuple[int, ...]]:
        if count and row_size != row.size:
            raise malformed(f"{what} headers of {row_size} bytes")
        rows = span(self.data, offset, count * row.size, f"the {what} table") if count else b""
        return list(row.iter_unpack(rows))

    def section(self, index: int) -> tuple[int, ...]:
        if index >= len(self.sections):
            raise malformed(f"a reference to section {index} of {len(self.sections)}")
        return self.sections[index]

    def contents(self, section: tuple[int, ...]) -> bytes:
        return span(self.data, section[OFFSET], section[SIZE], "a section")

    def sections_by_name(self) -> dict[str, tuple[int, ...]]:
        names = self.contents(self.section(self._names_section))
        return {c_string(names, section[NAME]): section for section in self.sections}

    def symbols(self, table_type: int) -> Iterator[tuple[str, int, int, int, int]]:
        """Each symbol's name, st_other, section index, value and size."""
        table = next((s for s in self.sections if s[TYPE] == table_type), None)
        if table is None:
            return
        rows, names = self.contents(table), self.contents(self.section(table[LINK]))
        if len(rows) % _SYMBOL.size:
            raise malformed("a symbol table that ends within a symbol")
        for name, _, other, section, value, size in _SYMBOL.iter_unpack(rows):
            yield c_string(names, name), other, section, value, size

    def notes(self, owner: bytes, kind: int) -> list[bytes]:
        """The matching notes. Segments serve where the section table was stripped."""
        ranges = [(s[OFFSET], s[SIZE]) for s in self.sections if s[TYPE] == SHT_NOTE]
        ranges = ranges or [(at, size) for type, at, size in self.segments if type == PT_NOTE]
        found = []
        budget = Budget(len(self.data))
        for at, size in ranges:
            budget.spend(size)
            end = at + size
            while at + 12 <= end:
                name_size, body_size, type = struct.unpack_from("<III", self.data, at)
                body = at + 12 + (name_size + 3 & ~3)
                if body + body_size > end:
                    raise malformed("a note that overruns its section")
                if type == kind and self.data[at + 12 : at + 12 + name_size] == owner:
                    found.append(self.data[body : body + body_size])
                at = body + (body_size + 3 & ~3)
        return found
