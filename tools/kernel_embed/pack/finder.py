"""Finds the packs in any file: a pack itself, an object, or a linked and stripped binary."""

from __future__ import annotations

import mmap
import os
import zlib
from collections.abc import Iterator

from ..codec import Zstd, required
from ..errors import InputError, InputErrors
from ..model import Entry, Extent, Index, Shard
from . import layout
from .index_reader import read_index

_PIECE = 1 << 22


class Packs:
    """The maps in one file, and access to their bytes, there or in side-cars."""

    def __init__(self, path: str, codec: Zstd | None = None, sidecar_dir: str = "") -> None:
        self.path = path
        self.indexes: list[Index] = []
        self._codec = codec
        self._sidecar_dir = sidecar_dir
        self._shards: dict[int, memoryview] = {}
        self._paths: dict[int, str] = {}
        self._dictionary: tuple[Extent | None, bytes] = (None, b"")
        try:
            self._scan()
        except InputError as error:
            raise error.in_file(path) from None

    def _scan(self) -> None:
        with open(self.path, "rb") as file:
            if not os.fstat(file.fileno()).st_size:
                return
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        at = 0
        # Parts are skipped whole, so a pack that is merely data within another is not taken for one.
        while (at := data.find(layout.MAGIC, at)) >= 0:
            kind, size, id, _ = layout.parse_header(data[at : at + layout.HEADER_SIZE])
            if at + size > len(data):
                raise layout.cut()
            if kind == layout.SHARD:
                self._shards[id] = memoryview(data)[at : at + size]
            elif all(id != index.id for index in self.indexes):
                self.indexes.append(read_index(data[at : at + size]))
            at += size
        if self._shards and not self.indexes:
            raise InputError(
                "the pack has no index: it is truncated or corrupt", "copy or build it again"
            )

    def check(self, sidecars: bool) -> None:
        """Checks the stored bytes of each shard in this file, and on request of the side-cars."""
        errors = []
        for index in self.indexes:
            keys: dict[Shard, dict[Extent, str]] = {shard: {} for shard in index.shards}
            for entry in index.entries:
                keys[entry.extent.shard][entry.extent] = entry.key
                if entry.extent.dictionary:
                    keys[entry.extent.shard][entry.extent.dictionary] = "a dictionary"
            for shard, extents in keys.items():
                if sidecars or not shard.file or shard.id in self._shards:
                    try:
                        errors += self._check_shard(shard, extents)
                    except InputError as error:
                        errors.append(error.in_file(self.path))
        if errors:
            raise InputErrors(errors)

    def _check_shard(self, shard: Shard, extents: dict[Extent, str]) -> list[InputError]:
        data, at = self._shard(shard), layout.HEADER_SIZE
        faults = []
        for extent in [*sorted(extents, key=lambda e: e.offset), Extent(shard, shard.size, 0, 0)]:
            # What no checksum covers must be zero, the NUL after each blob included.
            if bytes(data[at : extent.offset]).strip(b"\0"):
                faults.append(f"the padding at offset {at} is not zero")
            at = extent.offset + extent.stored_size
            if zlib.crc32(data[extent.offset : at]) != extent.stored_crc:
                faults.append(f"{extents[extent]} fails its checksum")
        return [layout.corrupt(f).in_file(self._paths.get(shard.id, self.path)) for f in faults]

    def pieces(self, entry: Entry) -> Iterator[bytes]:
        """The entry's original bytes. Raises after the last piece if they fail their checksum."""
        try:
            yield from self._pieces(entry.extent)
        except InputError as error:
            where = error.file or self.path
            raise InputError(f"{entry.key}: {error.cause}", error.fix, where) from None

    def read(self, entry: Entry) -> bytes:
        return b"".join(self.pieces(entry))

    def _pieces(self, extent: Extent) -> Iterator[bytes]:
        stored = self._shard(extent.shard)[extent.offset : extent.offset + extent.stored_size]
        if extent.codec == layout.RAW:
            pieces = (bytes(stored[at : at + _PIECE]) for at in range(0, len(stored), _PIECE))
        elif zlib.crc32(stored) == extent.stored_crc:
            dictionary = self._dictionary_of(extent)
            plain = required(self._codec).decompress(bytes(stored), extent.size, dictionary)
            pieces = (piece for piece in [plain])
        else:
            raise layout.corrupt("compressed bytes fail their checksum")
        crc = 0
        for piece in pieces:
            crc = zlib.crc32(piece, crc)
            yield piece
        if crc != extent.crc:
            raise layout.corrupt("the bytes fail their checksum")

    def _dictionary_of(self, extent: Extent) -> bytes:
        if not extent.dictionary:
            return b""
        if self._dictionary[0] is not extent.dictionary:
            self._dictionary = (extent.dictionary, b"".join(self._pieces(extent.dictionary)))
        return self._dictionary[1]

    def _shard(self, shard: Shard) -> memoryview:
        if shard.id not in self._shards and shard.file:
            self._open_sidecar(shard)
        if len(self._shards.get(shard.id, b"")) != shard.size:
            raise InputError(
                "lacks a shard: the pack is corrupt, or this file is only an index",
                "build it again, or name the object or binary that holds the kernels",
            )
        return self._shards[shard.id]

    def _open_sidecar(self, shard: Shard) -> None:
        beside = os.path.join(
            self._sidecar_dir or os.path.dirname(self.path), os.path.basename(shard.file)
        )
        for path in (beside, os.path.join(self.path + ".runfiles", shard.file)):
            if os.path.isfile(path):
                found = Packs(path)._shards
                if shard.id not in found:
                    raise InputError(
                        "is another build's side-car", "install the matching one", path
                    )
                self._shards[shard.id] = found[shard.id]
                self._paths[shard.id] = path
                return
        raise InputError("the side-car is missing", "name its folder with --sidecar-dir", beside)
