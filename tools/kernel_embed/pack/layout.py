"""The bytes of a pack. rules/runtime/kernel_embed/internal/index.h mirrors this file."""

from __future__ import annotations

import struct
import zlib
from _blake2 import blake2b  # What hashlib gives, without the 3 MB and 6 ms of loading OpenSSL.

from ..errors import InputError

MAGIC = b"\x89KEPACK\n" + b"\x1a\x00\xff\x93kemb"
VERSION = 1
INDEX, SHARD = 1, 2
PAGE = 4096

# Magic, version, kind, size, id, CRC-32 of an index's body. The header's own CRC-32 follows.
_HEADER = struct.Struct("<16sIIQQI16x")
HEADER_SIZE = _HEADER.size + 4

RAW, ZSTD = 0, 1
NO_DICTIONARY = 0xFFFFFFFF

# An index's tables, in the order that its directory lists them, and their rows.
ROWS = {
    "strings": struct.Struct("<B"),
    "lists": struct.Struct("<I"),
    "shards": struct.Struct("<QQI4x"),
    "extents": struct.Struct("<QQQ6I"),
    "entries": struct.Struct("<7I"),
    "kernels": struct.Struct("<20I"),
    "args": struct.Struct("<7I"),
    "members": struct.Struct("<Q"),
    "order": struct.Struct("<II"),
    "slots": struct.Struct("<II"),
    "names": struct.Struct("<III"),
}
# The label, the accessor's namespace, then each table's offset and row count.
DIRECTORY = struct.Struct(f"<{2 + 2 * len(ROWS)}I")

_MASK = (1 << 64) - 1
_MULTIPLIER = 0x9E3779B97F4A7C15
_BLOCKS = struct.Struct("<QQ").iter_unpack


def key_hash(key: bytes) -> int:
    """Takes 16 bytes a step. The last step overlaps the one before, or pads a short key."""
    size = len(key)
    blocks = key[: size - 1 & ~15] + key[-16:] if size >= 16 else key.ljust(16, b"\0")
    state = size
    for low, high in _BLOCKS(blocks):
        state = (state ^ low) * _MULTIPLIER + high & _MASK
        state = (state << 29 | state >> 35) & _MASK
    return ((state ^ state >> 32) * _MULTIPLIER & _MASK) >> 32


def content_id(data: bytes | bytearray) -> int:
    return int.from_bytes(blake2b(data, digest_size=8).digest(), "little")


def header(kind: int, size: int, id: int, body_crc: int = 0) -> bytes:
    fields = _HEADER.pack(MAGIC, VERSION, kind, size, id, body_crc)
    return fields + struct.pack("<I", zlib.crc32(fields))


def parse_header(data: bytes) -> tuple[int, int, int, int]:
    """The kind, size, id and body CRC of the part that starts with `data`."""
    if len(data) < HEADER_SIZE:
        raise cut()
    _, version, kind, size, id, body_crc = _HEADER.unpack_from(data)
    if version > VERSION:
        raise InputError(
            f"holds a pack of format version {version}, newer than the version {VERSION} that we read",
            "upgrade kernel-embed",
        )
    if data != header(kind, size, id, body_crc) or kind not in (INDEX, SHARD) or size < HEADER_SIZE:
        raise corrupt("a header fails its checksum")
    return kind, size, id, body_crc


def starts_with_index(data: bytes) -> bool:
    return data.startswith(MAGIC) and data[20:24] == INDEX.to_bytes(4, "little")


def cut() -> InputError:
    return InputError("the pack is truncated", "copy or build it again")


def corrupt(cause: str) -> InputError:
    return InputError(f"the pack is corrupt: {cause}", "copy or build it again")
