"""Reads FlatBuffers tables by slot number, checking every offset."""

from __future__ import annotations

from ..binary import Bytes, Cursor, span, unpack

_WHAT = "a FlatBuffers field"


def root(data: Bytes) -> Table:
    return Table(data, _follow(data, 0))


def _follow(data: Bytes, at: int) -> int:
    return at + unpack("<I", data, at, _WHAT)[0]


class Table:
    """A FlatBuffers table. An absent field reads as zero or empty."""

    def __init__(self, data: Bytes, at: int) -> None:
        self._data = data
        self._at = at
        self._vtable = at - unpack("<i", data, at, _WHAT)[0]

    def _field(self, slot: int) -> int:
        (vtable_size,) = unpack("<H", self._data, self._vtable, _WHAT)
        entry = 4 + 2 * slot
        offset = (
            unpack("<H", self._data, self._vtable + entry, _WHAT)[0] if entry < vtable_size else 0
        )
        return self._at + offset if offset else 0

    def numbers(self, slot: int, layout: str) -> tuple[int, ...]:
        at = self._field(slot)
        return unpack(layout, self._data if at else bytes(64), at, _WHAT)

    def byte_vector(self, slot: int) -> Bytes:
        if not (at := self._field(slot)):
            return b""
        start = _follow(self._data, at)
        return span(self._data, start + 4, unpack("<I", self._data, start, _WHAT)[0], _WHAT)

    def tables(self, slot: int) -> list[Table]:
        if not (at := self._field(slot)):
            return []
        cursor = Cursor(self._data, _follow(self._data, at))
        count = cursor.count("<I", 4, _WHAT)
        return [Table(self._data, _follow(self._data, cursor.offset + 4 * i)) for i in range(count)]
