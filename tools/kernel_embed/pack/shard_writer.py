"""Writes a shard as its blobs arrive, so that memory does not grow with their bytes."""

from __future__ import annotations

import struct
import zlib

from ..model import Extent, Shard, encode
from . import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import BinaryIO

    from ..codec import Zstd
    from ..model import Entry

# Neighbours in key order are variants of one another, so a sample of whole blobs makes a better
# dictionary than training does, and costs no time. It is itself stored compressed.
_GROUP_BYTES = 8 << 20
_SAMPLE_EVERY = 8
_MAX_DICTIONARY = 1 << 20


class ShardWriter:
    """Writes from the file's current position. Each entry gets its extent by `finish`."""

    def __init__(self, out: BinaryIO, sidecar: str, codec: Zstd | None) -> None:
        self.shard = Shard(sidecar)
        self._out = out
        self._start = out.tell()
        self._codec = codec
        self._group: list[tuple[Entry, bytes]] = []
        self._group_bytes = 0
        self._identity = bytearray()
        self.size = out.write(bytes(layout.HEADER_SIZE))

    def add(self, entry: Entry, data: bytes) -> None:
        if not self._codec:
            self._place(entry, self._write((data,), entry.alignment))
            return
        if self._group_bytes + len(data) > _GROUP_BYTES:
            self._flush_group()
        self._group.append((entry, data))
        self._group_bytes += len(data)

    def add_data(self, entry: Entry, pieces: Iterable[bytes]) -> None:
        """Plain data may be huge. In a side-car it is whole pages and raw, for direct reads."""
        if self.shard.file:
            entry.alignment = max(entry.alignment, layout.PAGE)
            self._place(entry, self._write(pieces, entry.alignment))
            self._pad(layout.PAGE)
        elif self._codec:
            self.add(entry, b"".join(pieces))
        else:
            self._place(entry, self._write(pieces, entry.alignment))

    def finish(self) -> None:
        self._flush_group()
        self._pad(layout.HEADER_SIZE)
        self.shard.size = self.size
        self.shard.id = layout.content_id(self._identity)
        self._out.seek(self._start)
        self._out.write(layout.header(layout.SHARD, self.size, self.shard.id))
        self._out.seek(self._start + self.size)

    def _pad(self, alignment: int) -> None:
        self.size += self._out.write(bytes(-self.size % alignment))

    def _write(self, pieces: Iterable[bytes], alignment: int) -> Extent:
        self._pad(alignment)
        offset, crc = self.size, 0
        for piece in pieces:
            crc = zlib.crc32(piece, crc)
            self.size += self._out.write(piece)
        extent = Extent(self.shard, offset, self.size - offset, crc)
        self.size += self._out.write(b"\0")
        return extent

    def _place(self, entry: Entry, extent: Extent) -> None:
        entry.extent = extent
        checksums = (extent.crc, extent.stored_crc, zlib.crc32(encode(entry.key)))
        self._identity += struct.pack("<QQIII", extent.offset, extent.size, *checksums)

    def _flush_group(self) -> None:
        group, self._group, self._group_bytes = self._group, [], 0
        dictionary, dictionary_extent = b"", None
        if len(group) > 1:
            samples = [data[:_MAX_DICTIONARY] for _, data in group[::_SAMPLE_EVERY]]
            # The NUL keeps zstd from taking the content for a trained dictionary.
            dictionary = b"".join([b"\0", *samples])[:_MAX_DICTIONARY].ljust(8, b"\0")
        for entry, data in group:
            assert self._codec
            frame = self._codec.compress(data, dictionary)
            if dictionary and not dictionary_extent and len(frame) < len(data):
                dictionary_extent = self._write_smaller(
                    dictionary, self._codec.compress(dictionary), 1
                )
            extent = self._write_smaller(data, frame, entry.alignment)
            extent.dictionary = dictionary_extent if extent.codec else None
            self._place(entry, extent)

    def _write_smaller(self, data: bytes, frame: bytes, alignment: int) -> Extent:
        if len(frame) >= len(data):
            return self._write((data,), alignment)
        extent = self._write((frame,), 1)
        extent.codec, extent.size, extent.crc = layout.ZSTD, len(data), zlib.crc32(data)
        return extent
