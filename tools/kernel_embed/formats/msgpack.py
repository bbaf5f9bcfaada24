"""A MessagePack decoder for AMD's kernel metadata. Strings stay bytes."""

from __future__ import annotations

import struct

from ..errors import malformed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

MAX_DEPTH = 32

_CONSTANTS = {0xC0: None, 0xC2: False, 0xC3: True}
_NUMBERS = {0xCA + i: struct.Struct(">" + code) for i, code in enumerate("fdBHIQbhiq")}
_BYTES = {0xC4: 1, 0xC5: 2, 0xC6: 4, 0xD9: 1, 0xDA: 2, 0xDB: 4}
_ARRAYS = {0xDC: 2, 0xDD: 4}
_MAPS = {0xDE: 2, 0xDF: 4}


class Memo:
    """Converts each distinct value of one map key once, and knows its bytes again without decoding.

    Argument lists are most of the metadata, and thousands of kernels share a few dozen. No
    MessagePack value is a prefix of another, so matching a known value's bytes is exact.
    """

    _MOST = 256

    def __init__(self, key: bytes, convert: Callable[[object], object]) -> None:
        self.key = key
        self._convert = convert
        self._known: list[tuple[bytes, object]] = []

    def decode(self, data: bytes, at: int, depth: int) -> tuple[object, int]:
        known = self._known
        for position, (encoded, value) in enumerate(known):
            if data.startswith(encoded, at):
                if position:  # Neighbouring files are alike.
                    known.insert(0, known.pop(position))
                return value, at + len(encoded)
        value, end = _value(data, at, depth, None)
        value = self._convert(value)
        known.insert(0, (data[at:end], value))
        del known[self._MOST :]
        return value, end


def decode(data: bytes, memo: Memo | None = None) -> object:
    try:
        return _value(data, 0, 0, memo)[0]
    except (IndexError, struct.error):
        raise malformed("metadata that ends within a value") from None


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
        raise malformed(f"metadata with the MessagePack tag {tag:#x}")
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
    for _ in range(count):
        # The commonest keys and values skip the call.
        tag = data[at]
        if 0xA0 <= tag < 0xC0:
            end = at + tag - 0x9F
            key = data[at + 1 : end]
        else:
            key, end = _value(data, at, depth + 1, None)
            if isinstance(key, (list, dict)):
                raise malformed("metadata with a container for a key")
        tag = data[end]
        if key == memo_key and memo:
            items[key], at = memo.decode(data, end, depth + 1)
        elif tag < 0x80:
            items[key], at = tag, end + 1
        elif tag == 0xCD:
            items[key], at = data[end + 1] << 8 | data[end + 2], end + 3
        elif tag == 0xD9:
            items[key], at = _bytes(data, end + 2, data[end + 1])
        else:
            items[key], at = _value(data, end, depth + 1, memo)
    return items, at
