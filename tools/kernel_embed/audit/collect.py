"""Finds the binaries at the paths that a user names, and collects the device code in each."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from fnmatch import fnmatchcase

from .. import files, formats, merge
from ..codec import Zstd
from ..errors import InputError, InputErrors, Reporter
from ..formats.host import ar, sections
from ..formats.recognise import binary_format
from ..model import Entry, Extent, Shard
from ..pack import layout
from ..pack.finder import MACH_O_MAGICS, Packs
from ..pipeline.read import entry_of
from . import containers
from .binary import Binary
from .sidecars import Sidecars
from .unpack import Found, Unpacker

_HOST_MAGICS = (*sections.MAGICS, ar.MAGIC, ar.THIN_MAGIC, *MACH_O_MAGICS)
# Text formats have no magic number, and a package has too many text files to try parsing them all.
_TEXT_SUFFIXES = (".ptx", ".metal")
_KERNEL_SUFFIXES = (".co", ".hsaco", ".cubin", ".fatbin", ".spv", ".metallib")
_UNREAD = {
    b"KPAK": "is one of ROCm's kpack archives, which we do not read",
    b"\x28\xb5\x2f\xfd": "is compressed with zstd; unpack it to have it read",
    ar.MAGIC + b"debian-binary": "is a Debian package; unpack it to have it read",
}


def _matches(pattern: str, name: str) -> bool:
    """Whether the pattern matches the whole path or its trailing components."""
    return fnmatchcase(name, pattern) or fnmatchcase(name, f"*/{pattern}")


class Collector:
    def __init__(
        self,
        include: Sequence[str],
        sidecar_dirs: Sequence[str],
        depth: containers.Depth,
        codec: Zstd | None,
        reporter: Reporter,
    ) -> None:
        self._include, self._depth, self._codec, self._reporter = include, depth, codec, reporter
        self.unused_patterns = set(include)
        self._sidecars = Sidecars(sidecar_dirs)
        self._binaries: list[Binary] = []
        self._packs: list[Binary] = []
        self._damaged_packs: list[Found] = []

    def collect(self, paths: Sequence[str]) -> list[Binary]:
        """Returns the binaries at `paths`, except those that have neither device code nor notes."""
        unpacker = Unpacker(self._is_wanted)
        for path in paths:
            loose = Binary(path, "", maps=[[]])
            for done, file in enumerate(unpacker.files_at(path)):
                self._reporter.progress("reading file", done)
                try:
                    self._add(file, loose)
                except InputErrors as damage:
                    first = damage.errors[0]
                    raise InputError(first.cause, first.fix, file.shown) from None
                except InputError as error:
                    raise type(error)(error.cause, error.fix, file.shown) from None
            self._reporter.end_progress()
            if loose.maps[0]:
                self._binaries.append(loose)
        self._sidecars.links = unpacker.links
        binaries = self._binaries + self._unclaimed_packs()
        self._link_maps(binaries)
        return [each for each in binaries if each.containers or each.maps or each.notes]

    def _is_wanted(self, name: str, head: bytes) -> bool:
        if _is_pack(name, head):  # It may be the side-car of an included library.
            return True
        is_known = head.startswith((*_HOST_MAGICS, *_UNREAD)) or binary_format(head)
        is_named_so = name.lower().endswith(_TEXT_SUFFIXES + _KERNEL_SUFFIXES)
        return bool(is_known or is_named_so) and self._is_included(name)

    def _is_included(self, name: str) -> bool:
        matching = {pattern for pattern in self._include if _matches(pattern, name)}
        self.unused_patterns -= matching
        return bool(matching) or not self._include

    def _add(self, file: Found, loose: Binary) -> None:
        binary = Binary(file.name if file.archive else file.path, file.name, file.archive)
        if notes := [words for magic, words in _UNREAD.items() if file.head.startswith(magic)]:
            binary.notes, binary.unjudged = notes, notes[:]
            self._binaries.append(binary)
        elif _is_pack(file.name, file.head):
            if not self._sidecars.add(file.path, file.name if file.archive else ""):
                self._damaged_packs.append(file)
            elif self._is_included(file.name):
                binary.indexes = Packs(file.path).indexes
                self._packs.append(binary)
        elif file.head.startswith(_HOST_MAGICS) and binary_format(file.head) in ("host", ""):
            self._add_host(binary, file.path)
        else:
            self._add_loose(loose, file)

    def _add_host(self, binary: Binary, path: str) -> None:
        containers.add(binary, files.mapped(path), self._codec, self._depth, self._reporter)
        packs = Packs(path)
        packs.check(sidecars=False)
        binary.indexes = packs.indexes
        self._binaries.append(binary)

    def _add_loose(self, loose: Binary, file: Found) -> None:
        stated = "metal" if file.name.lower().endswith(".metal") else ""
        codes = formats.read_file(file.path, self._codec, stated)
        for ordinal, code in enumerate(codes):
            entry = entry_of(code, code.key(file.name, ordinal, len(codes)), 1, file.shown)
            entry.extent = Extent(Shard(), 0, len(code.data), 0)
            loose.maps[0].append(entry)
            if code.format in ("fatbin", "bundle"):
                for part in containers.parts_of(code.format, code.data, self._codec):
                    containers.count_part(loose, part, self._depth)
            else:
                loose.count_entry(entry, self._depth.sizes)

    def _unclaimed_packs(self) -> list[Binary]:
        """Returns the packs that are not a side-car of any map. Each is judged as a separate map."""
        shards = [s for binary in self._binaries for index in binary.indexes for s in index.shards]
        claimed = {posixpath.basename(shard.file) for shard in shards if shard.file}
        for file in self._damaged_packs:
            if posixpath.basename(file.name) not in claimed and self._is_included(file.name):
                raise layout.corrupt("it fails its integrity checks").in_file(file.shown)
        unclaimed = [each for each in self._packs if posixpath.basename(each.name) not in claimed]
        for binary in unclaimed:
            for index in binary.indexes:
                for shard in index.shards:
                    shard.file = ""  # The file holds its own bytes.
        return [each for each in unclaimed if any(index.entries for index in each.indexes)]

    def _link_maps(self, binaries: list[Binary]) -> None:
        """Joins each map with its deps, which may be in any of the binaries."""
        everywhere = [index for binary in binaries for index in binary.indexes]
        members = {id for index in everywhere for id in index.members}
        unavailable: dict[Entry, str] = {}
        for binary in binaries:
            for index in binary.indexes:
                faults = {s: self._sidecars.fault_of(binary, s) for s in index.shards if s.file}
                for entry in index.entries:
                    if fault := faults.get(entry.extent.shard):
                        unavailable[entry] = fault
                    else:
                        binary.count_entry(entry, self._depth.sizes)
        for binary in binaries:
            binary.unavailable = unavailable
            for index in binary.indexes:
                if index.id not in members:
                    joined = merge.with_members(index, everywhere + binary.indexes)
                    binary.maps.append([e for e in merge.entries(joined) if e.format != "data"])
                    if missing := len(index.members) + 1 - len(joined):
                        binary.missing_deps += missing
            binary.maps = list(filter(None, binary.maps))
            if binary.missing_deps:
                binary.notes.append(
                    f"has a map with {binary.missing_deps} dep(s) in libraries that were not named"
                )


def _is_pack(name: str, head: bytes) -> bool:
    if head.startswith(layout.MAGIC):
        return head[20:21] != bytes([layout.INDEX])  # A bare index contains no code.
    return name.endswith(".kpack") and not head.startswith(b"KPAK")
