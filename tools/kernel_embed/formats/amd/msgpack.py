"""A MessagePack decoder for AMD's kernel metadata. Strings stay bytes."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any

from ...errors import malformed

MAX_DEPTH = 32

_NIL = 0xC0
_CONSTANTS = {_NIL: None, 0xC2: False, 0xC3: True}
_NUMBERS = {0xCA + i: struct.Struct(">" + code) for i, code in enumerate("fdBHIQbhiq")}
_BYTES = {0xC4: 1, 0xC5: 2, 0xC6: 4, 0xD9: 1, 0xDA: 2, 0xDB: 4}
_ARRAYS = {0xDC: 2, 0xDD: 4}
_MAPS = {0xDE: 2, 0xDF: 4}


class Memo:
    """Converts the lists under one map key, and caches lists and items to avoid decoding again.

    Argument lists make up most of the metadata. Thousands of kernels share a few dozen lists, and
    those lists share most of their items. No MessagePack value is a prefix of another, so comparing
    bytes gives an exact match.
    """

    _MOST_LISTS, _MOST_ITEMS = 256, 4096
    # Long enough to cover an argument's name and offset, but rarely part of the next argument.
    _ITEM_KEY_SIZE = 48

    def __init__(
        self,
        key: bytes,
        convert_item: Callable[[object], Any],
        convert: Callable[[list[Any]], object],
    ) -> None:
        self.key = key
        self._convert_item = convert_item
        self._convert = convert
        self._lists: list[tuple[bytes, object]] = []
        self._items: dict[bytes, tuple[bytes, object]] = {}

    def decode(self, data: bytes, start: int, depth: int) -> tuple[object, int]:
        lists = self._lists
        for position, (encoded, value) in enumerate(lists):
            if data.startswith(encoded, start):
                if position:  # Move it to the front, since neighbouring files are alike.
                    lists.insert(0, lists.pop(position))
                return value, start + len(encoded)
        tag, at = data[start], start + 1
        if tag in _ARRAYS:
            field, at = _bytes(data, at, _ARRAYS[tag])
            count = int.from_bytes(field, "big")
        elif tag >> 4 == 9 or tag == _NIL:
            count = tag & 15
        else:
            raise malformed(f"{self.key.decode()} is not a list")
        if len(self._items) > self._MOST_ITEMS:
            self._items.clear()
        items = []
        for _ in range(count):
            key = data[at : at + self._ITEM_KEY_SIZE]
            known = self._items.get(key)
            if known is None or not data.startswith(known[0], at):
                item, end = _value(data, at, depth + 1, None)
                known = self._items[key] = (data[at:end], self._convert_item(item))
            items.append(known[1])
            at += len(known[0])
        value = self._convert(items)
        lists.insert(0, (data[start:at], value))
        del lists[self._MOST_LISTS :]
        return value, at


def decode(data: bytes, memo: Memo | None = None) -> object:
    try:
        return _value(data, 0, 0, memo)[0]
    except (IndexError, struct.error):
        raise malformed("metadata that ends in the middle of a value") from None


def _value(data: bytes, at: int, depth: int, memo: Memo | None) -> tuple[object, int]:
    tag = data[at]
    at += 1
    if tag < 0x80:
        return tag, at
    if tag < 0x90:
        return _map(data, at, tag - 0x80, depth, memo)
    if tag < 0xA0:
        return _array(data, at, tag - 0x90, depth, memo)
    if tag < 0xC0:
        return _bytes(data, at, tag - 0xA0)
    if tag >= 0xE0:
        return tag - 0x100, at
    if tag in _NUMBERS:
        return _NUMBERS[tag].unpack_from(data, at)[0], at + _NUMBERS[tag].size
    if tag in _CONSTANTS:
        return _CONSTANTS[tag], at
    width = _BYTES.get(tag) or _ARRAYS.get(tag) or _MAPS.get(tag)
    if not width:
        raise malformed(f"metadata with the unsupported MessagePack tag {tag:#x}")
    field, at = _bytes(data, at, width)
    count = int.from_bytes(field, "big")
    if tag in _BYTES:
        return _bytes(data, at, count)
    return (_array if tag in _ARRAYS else _map)(data, at, count, depth, memo)


def _bytes(data: bytes, at: int, size: int) -> tuple[bytes, int]:
    if at + size > len(data):
        raise IndexError
    return data[at : at + size], at + size


def _array(data: bytes, at: int, count: int, depth: int, memo: Memo | None) -> tuple[object, int]:
    if depth >= MAX_DEPTH:
        raise malformed(f"metadata nested deeper than {MAX_DEPTH}")
    items = []
    item: object
    for _ in range(count):
        if data[at] < 0x80:
            item, at = data[at], at + 1
        else:
            item, at = _value(data, at, depth + 1, memo)
        items.append(item)
    return items, at


def _map(data: bytes, at: int, count: int, depth: int, memo: Memo | None) -> tuple[object, int]:
    if depth >= MAX_DEPTH:
        raise malformed(f"metadata nested deeper than {MAX_DEPTH}")
    items: dict[object, object] = {}
    memo_key = memo.key if memo else None
    key: object
    size = len(data)
    for _ in range(count):
        # For speed, the most common keys and values are decoded here without calling _value.
        tag = data[at]
        if 0xA0 <= tag < 0xC0:
            end = at + tag - 0x9F
            key = data[at + 1 : end]
        else:
            key, end = _value(data, at, depth + 1, None)
            if isinstance(key, (list, dict)):
                raise malformed("metadata that uses a list or map as a key")
        tag = data[end]
        if key == memo_key and memo:
            items[key], at = memo.decode(data, end, depth + 1)
        elif tag < 0x80:
            items[key], at = tag, end + 1
        elif 0xA0 <= tag < 0xC0 and end + tag - 0x9F <= size:
            at = end + tag - 0x9F
            items[key] = data[end + 1 : at]
        elif tag == 0xCD:
            items[key], at = data[end + 1] << 8 | data[end + 2], end + 3
        elif tag == 0xD9:
            items[key], at = _bytes(data, end + 2, data[end + 1])
        else:
            items[key], at = _value(data, end, depth + 1, memo)
    return items, at
