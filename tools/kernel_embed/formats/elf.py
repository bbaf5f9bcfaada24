"""The parts of 64-bit little-endian ELF that the readers share."""

from __future__ import annotations

import struct

from ..errors import InputError, malformed, truncated
from .binary import Budget, span, unpack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .binary import Bytes

    Row = tuple[int, ...]

ET_REL, ET_DYN = 1, 3
SHT_SYMTAB, SHT_STRTAB, SHT_NOTE, SHT_NOBITS, SHT_DYNSYM = 2, 3, 7, 8, 11
_PT_LOAD, _PT_DYNAMIC, _PT_NOTE = 1, 2, 4
_DT_HASH, _DT_STRTAB, _DT_SYMTAB, _DT_RELA, _DT_RELASZ, _DT_STRSZ = 4, 5, 6, 7, 8, 10
_DT_GNU_HASH = 0x6FFFFEF5
_SHN_LORESERVE, _SHN_XINDEX = 0xFF00, 0xFFFF

_HEADER = struct.Struct("<4xHxBB7xH14xQQI2xHHHHH")
_64_BIT_LITTLE_ENDIAN = 0x0102
_SEGMENT = struct.Struct("<I4xQQ8xQ16x")
_SECTION = struct.Struct("<II8xQQQI20x")
_SYMBOL = struct.Struct("<IxBHQ8x")
_NOTE = struct.Struct("<III")
_DYNAMIC = struct.Struct("<QQ")

# Positions in a section's row.
NAME, TYPE, ADDRESS, OFFSET, SIZE, LINK = range(6)

# A library's files share a few dynamic segments, byte for byte, so each is unpacked once.
_DYNAMIC_TABLES: dict[bytes, tuple[dict[int, int], list[tuple[int, int]]]] = {}
_MOST_KNOWN = 1024


class Elf:
    """An ELF file whose tables, sections and segments all lie within its bytes, up to `end`.

    Drivers take a pointer and no length, so these checks are what keeps them from reading past it.
    They run on thousands of files in every build, so each table is walked once.
    """

    __slots__ = (
        "_last_of_type",
        "_loads",
        "_names",
        "_notes",
        "_segments",
        "_unstored",
        "abi_version",
        "data",
        "end",
        "flags",
        "os_abi",
        "sections",
        "type",
    )

    def __init__(self, data: Bytes, unstored_types: tuple[int, ...] = (SHT_NOBITS,)) -> None:
        size = len(data)
        if size < _HEADER.size:
            raise truncated("the ELF header", _HEADER.size, size)
        (
            encoding,
            self.os_abi,
            self.abi_version,
            self.type,
            segments_at,
            sections_at,
            self.flags,
            segment_size,
            segment_count,
            section_size,
            count,
            names,
        ) = _HEADER.unpack_from(data)
        if encoding != _64_BIT_LITTLE_ENDIAN:
            raise malformed("not a 64-bit little-endian ELF file")
        self.data, self.end, self._unstored = data, _HEADER.size, unstored_types
        if sections_at and (not count or names == _SHN_XINDEX):
            # Numbers that do not fit in the header are in section 0.
            first = unpack(_SECTION.format, data, sections_at, "the section table")
            count, names = count or first[SIZE] or 1, first[LINK] if names == _SHN_XINDEX else names
        self._segments = self._table(_SEGMENT, segments_at, segment_size, segment_count, "segment")
        self.sections = self._table(_SECTION, sections_at, section_size, count, "section")
        end = self.end
        self._loads = []
        for kind, offset, address, length in self._segments:
            if kind == _PT_LOAD:
                self._loads.append((address, address + length, offset))
            if offset + length > end and length:
                end = offset + length
        last_of_type: dict[int, Row] = {}
        self._last_of_type = last_of_type
        self._notes = []
        last_name = 0
        for section in self.sections:
            name, kind, _, offset, length, link = section
            if name > last_name:
                last_name = name
            last_of_type[kind] = section
            if kind == SHT_NOTE:
                self._notes.append((offset, length))
            if offset + length > end and kind not in unstored_types:
                end = offset + length
            if link >= count:
                raise malformed(f"a section that links to section {link} of {count}")
        if end > size:
            raise truncated("a section or segment", end, size)
        self.end = end
        # Linkers put one of the two tables last, and its last row is never blank.
        last, kind_at = (self._segments, 0) if segments_at > sections_at else (self.sections, TYPE)
        if last and not last[-1][kind_at]:
            raise InputError(
                "damaged: it has zeros where its section or segment table should be",
                "copy or build the file again",
            )
        self._names = self._strings(names) if count else b"\0"
        if last_name >= len(self._names):
            raise malformed("a section's name lies outside its string table")

    def _table(
        self, row: struct.Struct, at: int, row_size: int, count: int, what: str
    ) -> list[Row]:
        if not count:
            return []
        if row_size != row.size:
            raise malformed(f"{what} headers of {row_size} bytes")
        end = at + count * row_size
        if end > self.end:
            self.end = end
            if end > len(self.data):
                raise truncated(f"the {what} table", end, len(self.data))
        return list(row.iter_unpack(self.data[at:end]))

    def _strings(self, index: int) -> bytes:
        if index < len(self.sections):
            _, kind, _, at, size, _ = self.sections[index]
            if kind == SHT_STRTAB and size and not self.data[at + size - 1]:
                return bytes(self.data[at : at + size])
        raise malformed(f"section {index} should be a string table, and is none")

    def contents(self, section: Row) -> Bytes:
        return span(self.data, section[OFFSET], section[SIZE], "a section")

    def sections_by_name(self) -> dict[bytes, Row]:
        names = self._names
        return {names[row[NAME] : names.index(0, row[NAME])]: row for row in self.sections}

    def symbols(self, table_type: int) -> tuple[list[Row], bytes]:
        """Each symbol's name, st_other, section and value, all in range; and the table of names."""
        sections = self.sections
        if table_type not in self._last_of_type:
            return [], b""
        _, _, _, at, size, link = self._last_of_type[table_type]
        if size % _SYMBOL.size:
            raise malformed("a symbol table that ends within a symbol")
        rows = list(_SYMBOL.iter_unpack(self.data[at : at + size]))
        names = self._strings(link)
        names_size, known, low, high = len(names), 0, 0, 1 << 64
        for name, _, index, value in rows:
            if index != known:  # Neighbours mostly share a section.
                known, low, high = index, 0, 1 << 64
                if 0 < index < _SHN_LORESERVE:
                    if index >= len(sections):
                        raise malformed(f"a symbol in section {index} of {len(sections)}")
                    _, kind, address, _, size, _ = sections[index]
                    if kind not in self._unstored:  # Those have address spaces of their own.
                        low, high = address, address + size
            if name >= names_size or not low <= value <= high:
                raise malformed("a symbol whose name or value lies outside its section")
        return rows, names

    def offset_of(self, address: int, size: int, what: str) -> int:
        """Where the bytes that are loaded at an address lie in the file."""
        for start, end, offset in self._loads:
            if start <= address <= end - size:
                return offset + address - start
        raise malformed(f"{what} lies outside the loaded segments")

    def dynamic_symbols(self) -> tuple[list[Row], bytes]:
        """As `symbols`, once the tables that the dynamic segment points at are found in range."""
        for kind, at, _, size in self._segments:
            if kind == _PT_DYNAMIC:
                table = bytes(self.data[at : at + (size & ~15)])
                break
        else:
            raise malformed("a shared object with no dynamic segment")
        tags, ranges = _DYNAMIC_TABLES.get(table) or _dynamic_table(table)
        for address, size in ranges:
            self.offset_of(address, size, "a table that the dynamic segment names")
        if self.sections:
            rows, names = self.symbols(SHT_DYNSYM)
            self.offset_of(tags[_DT_SYMTAB], len(rows) * _SYMBOL.size, "DT_SYMTAB")
            return rows, names
        names_size = tags.get(_DT_STRSZ, 0)
        names_at = self.offset_of(tags[_DT_STRTAB], names_size, "DT_STRTAB")
        # With the section table stripped, the symbols reach up to the table that follows them.
        start = tags[_DT_SYMTAB]
        size = min([address - start for address in tags.values() if address > start], default=0)
        at = self.offset_of(start, size, "DT_SYMTAB")
        rows = list(_SYMBOL.iter_unpack(self.data[at : at + size - size % _SYMBOL.size]))
        names = bytes(self.data[names_at : names_at + names_size])
        if not rows or max(rows)[NAME] > names.rfind(0):
            raise malformed("a symbol whose name lies outside its string table")
        return rows, names

    def notes(self, owner: bytes, kind: int) -> list[bytes]:
        """The matching notes. Segments serve where the section table was stripped."""
        ranges = self._notes or [
            (at, size) for type, at, _, size in self._segments if type == _PT_NOTE
        ]
        if len(ranges) > 1:
            Budget(len(self.data)).spend(sum(size for _, size in ranges))
        data, found = self.data, []
        for at, size in ranges:
            end = at + size
            while at + 12 <= end:
                name_size, body_size, type = _NOTE.unpack_from(data, at)
                body = at + 12 + (name_size + 3 & ~3)
                if body + body_size > end:
                    raise malformed("a note that overruns its section")
                if type == kind and data[at + 12 : at + 12 + name_size] == owner:
                    found.append(bytes(data[body : body + body_size]))
                at = body + (body_size + 3 & ~3)
        return found


def _dynamic_table(table: bytes) -> tuple[dict[int, int], list[tuple[int, int]]]:
    """The tags, and the addresses and least sizes of the tables that they name."""
    tags = dict(_DYNAMIC.iter_unpack(table))
    if _DT_SYMTAB not in tags or _DT_STRTAB not in tags:
        raise malformed("a dynamic segment with no symbol table")
    sizes = {_DT_HASH: 8, _DT_GNU_HASH: 16}
    sizes[_DT_STRTAB], sizes[_DT_RELA] = tags.get(_DT_STRSZ, 0), tags.get(_DT_RELASZ, 0)
    found = tags, [(tags[tag], size) for tag, size in sizes.items() if tag in tags]
    if len(_DYNAMIC_TABLES) < _MOST_KNOWN and len(table) <= _MOST_KNOWN:
        _DYNAMIC_TABLES[table] = found
    return found
