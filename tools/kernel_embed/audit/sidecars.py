"""Finds each map's side-cars where the runtime would look, and marks the entries that lack theirs."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from ..errors import InputError, InputErrors
from ..model import Shard
from ..pack import places
from ..pack.finder import Packs
from .binary import Binary

_MOST_LINKS = 40  # As in Linux.


class _State(NamedTuple):
    """A pack file's shard, by its id and size, or why the file is of no use."""

    identity: tuple[int, int] | None
    fault: str = ""


class Sidecars:
    """Members of archives are known by their paths, since a program's wheels unpack into one tree."""

    def __init__(self, folders: Sequence[str]) -> None:
        self.links: dict[str, str] = {}
        """The links among the members of archives."""
        self._folders = folders
        self._members: dict[str, _State] = {}
        self._on_disk: dict[str, _State] = {}

    def add(self, path: str, member: str) -> bool:
        """Examines a pack file, which is a `member` of an archive or else on disk. True if it is sound."""
        if member:
            self._members[member] = state = _examine(path)
        else:
            self._on_disk[os.path.realpath(path)] = state = _examine(path)
        return not state.fault

    def fault_of(self, binary: Binary, shard: Shard) -> str:
        """Empty if the binary would find this side-car whole."""
        name, identity = posixpath.basename(shard.file), (shard.id, shard.size)
        tried = [place for folder in self._folders for place in places.within(folder, shard.file)]
        for path in (binary.path, binary.path if binary.archive else os.path.realpath(binary.path)):
            tried += places.around(os.path.dirname(path), shard.file)
        tried.append(f"{binary.path}.runfiles/{shard.file}")
        states = [state for place in tried if (state := self._state(place, bool(binary.archive)))]
        if any(state == _State(identity) for state in states):
            return ""
        if states:
            return f"its side-car {name} {states[0].fault or 'is from another build'}"
        for place, state in (self._members if binary.archive else self._on_disk).items():
            if state == _State(identity):
                return (
                    f"its side-car is not beside it, but at {place}. Move it, or if the program "
                    "names that folder, give it with --sidecar-dir"
                )
        return f"its side-car {name} is missing"

    def _state(self, place: str, is_member: bool) -> _State | None:
        if is_member:
            return self._members.get(self._followed(posixpath.normpath(place.replace(os.sep, "/"))))
        if os.path.realpath(place) not in self._on_disk and os.path.isfile(place):
            self.add(place, "")
        return self._on_disk.get(os.path.realpath(place))

    def _followed(self, name: str) -> str:
        """The member that a name leads to, where the name or a folder in it is a link."""
        for _ in range(_MOST_LINKS):
            starts = (name, *map(str, PurePosixPath(name).parents))
            link = next((start for start in starts if start in self.links), None)
            if link is None:
                break
            name = self.links[link] + name[len(link) :]
        return name


def _examine(path: str) -> _State:
    try:
        packs = Packs(path)
        packs.check(sidecars=False)
    except (InputError, InputErrors):
        return _State(None, "is damaged")
    shards = [shard for index in packs.indexes for shard in index.shards]
    return _State((shards[0].id, shards[0].size)) if shards else _State(None, "is damaged")
