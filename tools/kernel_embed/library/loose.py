"""Reads kernel files that are in no pack as if they were a map."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterator

from .. import files, formats
from ..build.collect import Collector
from ..build.info import Statements
from ..build.spec import MapSpec
from ..codec import Zstd
from ..errors import HostBinary, InputError, Truncated
from ..model import Entry, Extent, Shard

# A file so named that we cannot read is a damaged kernel. Any other is a stray.
_KERNEL_SUFFIXES = (".co", ".cubin", ".fatbin", ".hsaco", ".metallib", ".ptx", ".spv", ".vmfb")


def no_pack(path: str) -> InputError:
    return InputError(
        "holds no pack, or only a damaged one",
        "name a pack, or the object, program or shared library that the map is linked into",
        path,
    )


class LooseFiles:
    """Keeps no file's bytes: `pieces` reads them again. What is left unread goes into `notes`."""

    def __init__(self, codec: Zstd | None, notes: list[str]) -> None:
        self._codec = codec
        self._notes = notes
        self._ordinals: dict[Entry, int] = {}

    def file(self, path: str, key: str) -> list[Entry]:
        try:
            return self._read(path, key or os.path.basename(path))
        except HostBinary:
            raise no_pack(path) from None
        except InputError as error:
            if _is_damaged_kernel(path, error):
                raise error.in_file(path) from None
            fix = "name a kernel file, a folder of them, a manifest, a pack or a binary"
            raise InputError(error.cause, f"{fix}. As a map's source: {error.fix}", path) from None

    def folder(self, path: str, prefix: str) -> list[Entry]:
        collector = Collector(MapSpec(label=path, prefix=prefix))
        collector.add("", path, path)
        info = {folder: Statements(paths) for folder, paths in collector.info_by_folder.items()}
        entries, errors = [], list(collector.errors)
        strays: dict[str, list[str]] = {}
        for source in collector.sources:
            try:
                found = self._read(source.path, source.key)
            except InputError as error:
                if _is_damaged_kernel(source.path, error):
                    errors.append(error.in_file(source.path))
                else:
                    strays.setdefault(error.cause, []).append(source.key.removeprefix(prefix))
                continue
            for entry in found if source.folder in info else ():
                info[source.folder].apply(entry)
            entries += found
        if errors:
            first, *rest = errors
            more = "".join(f"\n  and {error.file}: {error.cause}" for error in rest)
            raise InputError(first.cause + more, first.fix, first.file)
        for cause, (key, *others) in strays.items():
            more = f" and {len(others)} like it" if others else ""
            self._notes.append(f"{path}: left out {key}{more}: it {cause}")
        if not entries:
            fix = "name a folder of kernels, or the one pack or binary that holds the map"
            raise InputError("is a folder with no kernel file in it", fix, path)
        return entries

    def pieces(self, entry: Entry) -> Iterator[bytes]:
        codes = formats.read_file(entry.origin, self._codec)
        data = b"".join(code.data for code in codes[self._ordinals[entry] :][:1])
        if zlib.crc32(data) != entry.extent.crc:
            raise InputError("has changed since it was opened", "open it again", entry.origin)
        yield data

    def _read(self, path: str, key: str) -> list[Entry]:
        codes = formats.read_file(path, self._codec)
        entries = []
        for ordinal, code in enumerate(codes):
            self._notes += [f"{path}: {note}" for note in code.notes]
            code_key = code.key(key, ordinal, len(codes))
            entry = Entry(code_key, code.format, code.archs, code.kernels, 1, path)
            entry.extent = Extent(Shard(), 0, len(code.data), files.crc32(code.data))
            self._ordinals[entry] = ordinal
            entries.append(entry)
        return entries


def _is_damaged_kernel(path: str, error: InputError) -> bool:
    return isinstance(error, Truncated) or path.lower().endswith(_KERNEL_SUFFIXES)
