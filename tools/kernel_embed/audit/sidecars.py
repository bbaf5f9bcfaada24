"""Looks for each map's side-cars where the runtime would, and reports any that cannot be used."""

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

_MOST_LINKS = 40  # The same limit as Linux has.


class _State(NamedTuple):
    """The id and size of a pack file's shard, or the reason that the file cannot be used."""

    identity: tuple[int, int] | None
    fault: str = ""


class Sidecars:
    """The pack files seen so far.

    Archive members are identified by path alone, since a program's wheels unpack into one tree.
    """

    def __init__(self, folders: Sequence[str]) -> None:
        self.links: dict[str, str] = {}
        """The target of each archive member that is a link."""
        self._folders = folders
        self._members: dict[str, _State] = {}
        self._on_disk: dict[str, _State] = {}

    def add(self, path: str, member: str) -> bool:
        """Records a pack file and returns whether it is intact. `member` is its archive path."""
        if member:
            self._members[member] = state = _examine(path)
        else:
            self._on_disk[os.path.realpath(path)] = state = _examine(path)
        return not state.fault

    def fault_of(self, binary: Binary, shard: Shard) -> str:
        """Why the binary cannot use this side-car, or "" if it would find the side-car intact."""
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
        """Resolves the links in an archive member's path, including links to directories."""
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
