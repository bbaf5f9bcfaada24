"""Holds each row to the files: its file is there, holds its kernel, and suits its arch."""

from __future__ import annotations

import posixpath
from typing import NamedTuple

from .. import arch
from ..errors import InputError
from . import reader
from .catalog import Catalog, Keying


class Source(NamedTuple):
    """A table's file. `name` is its path as `keyings` know it, and `origin` as messages do."""

    path: str
    name: str
    origin: str
    keyings: tuple[Keying, ...]

    def read(self, required: list[str], errors: list[InputError]) -> reader.Table:
        with open(self.path, "rb") as file:
            return reader.read(file.read(reader.MAX_FILE + 1), self.origin, required, errors)

    @property
    def stem(self) -> str:
        return posixpath.basename(self.name).partition(".")[0]


class Link(NamedTuple):
    """The kernel that a row names. `variant` is empty for the file in the row's own folder."""

    variant: str
    key: str
    ordinal: int
    symbol: str


class Checked(NamedTuple):
    arch: str
    links: list[Link]


class _Place(NamedTuple):
    """Where a folder's files may be: in `catalog`, under keys that begin with `start`."""

    catalog: Catalog
    start: str


class Checker:
    """Gathers `problems` from the rows that it is shown, and the keys that they have `used`.

    `devices` is the arch list. With `files_may_be_dropped`, it has narrowed the catalogs too.
    """

    def __init__(
        self,
        variants: list[str],
        waivers: list[str],
        devices: list[str],
        files_may_be_dropped: bool,
    ) -> None:
        self.problems: list[InputError] = []
        self.warnings: list[str] = []
        self.used: set[str] = set()
        self._variants = list(dict.fromkeys(variant.strip("/") for variant in variants))
        # For each waiver, whether a row needed it, or None while none has matched.
        self._waivers: dict[str, bool | None] = dict.fromkeys(waivers)
        self._devices = devices
        self._targets = [arch.Target(device) for device in devices]
        self._narrowed = files_may_be_dropped and bool(devices)
        self._places: dict[tuple[tuple[Keying, ...], str], list[_Place]] = {}

    def wants(self, path: str) -> bool:
        """Whether the arch list wants every arch folder that a file lies in."""
        return self._wants(arch.arch_folders(posixpath.dirname(path)))

    def _wants(self, archs: list[str]) -> bool:
        return all(arch.is_wanted((name,), self._targets) for name in archs)

    def check(
        self, source: Source, where: str, file: str, name: str, stated: str
    ) -> Checked | None:
        """None if the arch list leaves the row out. `stated` is its own word for its arch."""
        path = posixpath.normpath(posixpath.join(posixpath.dirname(source.name), file))
        folder, base = posixpath.split(path)
        places = self._places_of(source, folder)
        found, files = self._find(places, base)
        # Only a row with no arch of its own takes that of its file's folder.
        archs = [stated] * bool(stated) + arch.arch_folders(posixpath.dirname(source.name))
        start = (found or places[0]).start if found or len(places) == 1 else ""
        archs = list(dict.fromkeys(archs or arch.arch_folders(f"{folder}/{start}")))
        if not self._wants(archs):
            return None
        self.used.update(files.values())

        problems, links, built_for = [], [], ""
        if not (file and name):
            problems.append(InputError(f"names no {'kernel' if file else 'file'}", "fill it in"))
        elif not found:
            # A map drops a file by its content too, unless the list has the very arch of the row.
            if self._narrowed and not any(each in self._devices for each in archs):
                self.warnings.append(
                    f"{where}: left out, as the arch list leaves no '{file}' in the map"
                )
                return None
            problems.append(self._missing(source, file, places, base))
        else:
            for variant in filter(None, self._variants if any(files) else ()):
                if variant not in files:
                    cause = f"'{file}' is in {next(filter(None, files))}/, but not in {variant}/"
                    problems.append(InputError(cause, "add it there"))
            for variant, key in files.items():
                try:
                    ordinal, symbol, built_for = _kernel(found.catalog, key, name, archs)
                    links.append(Link(variant, key, ordinal, symbol))
                except InputError as error:
                    problems.append(error)
        if not self._waive(path, bool(problems)):
            waive = f", or waive '{path}'" if file else ""
            self.problems += [InputError(p.cause, p.fix + waive, where) for p in problems]
        return Checked(archs[0] if archs else built_for, links)

    def _places_of(self, source: Source, folder: str) -> list[_Place]:
        if (source.keyings, folder) not in self._places:
            starts = [(keying.catalog, keying.start(folder)) for keying in source.keyings]
            places = [_Place(catalog, start) for catalog, start in starts if start is not None]
            self._places[source.keyings, folder] = places
        return self._places[source.keyings, folder]

    def _find(self, places: list[_Place], base: str) -> tuple[_Place | None, dict[str, str]]:
        """The first place that has the file, and its key there for each variant that does."""
        for place in places:
            keys = {variant: f"{place.start}{variant}/{base}" for variant in self._variants}
            keys[""] = place.start + base
            if there := {v: key for v, key in keys.items() if key in place.catalog.sizes}:
                return place, there
        return None, {}

    def _missing(self, source: Source, file: str, places: list[_Place], base: str) -> InputError:
        for catalog, start in places:
            if folders := catalog.subfolders_with(start + base):
                cause = f"there is no file '{file}', but there is one in {'/ and '.join(folders)}/"
                return InputError(cause, "declare such folders as variants, or correct the row")
        for catalog, start in self._places_of(source, posixpath.dirname(source.name)):
            if nearest := catalog.nearest_file(start, file):
                cause = f"there is no file '{file}'; the nearest is '{nearest}'"
                return InputError(cause, "correct the row, add the file")
        key = places[0].start + base if places else file
        nearest = next(filter(None, (k.catalog.nearest_file("", key) for k in source.keyings)), "")
        return InputError(
            f"there is no file '{file}', and none at all in the table's folder"
            + (f"; the nearest key is '{nearest}'" if nearest else ""),
            "embed the files beside the table, check how their keys are made",
        )

    def _waive(self, path: str, is_broken: bool) -> bool:
        parts = path.split("/")
        endings = ("/".join(parts[first:]) for first in range(len(parts)))
        matched = [ending for ending in endings if ending in self._waivers]
        for waiver in matched:
            self._waivers[waiver] = self._waivers[waiver] or is_broken
        return bool(matched)

    def stale_waivers(self) -> list[InputError]:
        """Under an arch list, only a waiver with a wanted arch folder has met all its rows."""
        return [
            InputError(
                f"the waiver '{waiver}' is not needed: "
                + ("no row names such a file" if needed is None else "its rows are sound"),
                "delete it",
            )
            for waiver, needed in self._waivers.items()
            if not needed
            and (not self._devices or (arch.arch_folders(waiver) and self.wants(waiver)))
        ]


def _kernel(catalog: Catalog, key: str, name: str, archs: list[str]) -> tuple[int, str, str]:
    """The place of a kernel in its file, its symbol, and its target if it has only one."""
    try:
        named = catalog.named(key)
    except InputError as error:
        raise InputError(f"{key}: {error.cause}", error.fix) from None
    if not named:
        raise InputError(
            f"{key} has no kernel that we can name", "state its kernels in an info file"
        )
    if name not in named:
        cause = f"{key} has no kernel '{name}'; the nearest is '{catalog.nearest_name(key, name)}'"
        raise InputError(cause, "correct the row")
    fitting = [each for each in named[name] if all(_fits(each[1].target, a) for a in archs)]
    if not fitting:
        targets = ", ".join(kernel.target for _, kernel in named[name])
        cause = (
            f"'{name}' in {key} is built for {targets}, but the row is for {' and '.join(archs)}"
        )
        raise InputError(cause, "correct the row, build the file again")
    device = arch.Target(archs[0] if archs else "")
    ordinal, kernel = max(fitting, key=lambda k: arch.rank(arch.Target(k[1].target), device)[0])
    return ordinal, kernel.name, kernel.target if len(fitting) == 1 else ""


def _fits(target: str, row_arch: str) -> bool:
    """Code for a processor that is newer than our table may be for any that we do not know."""
    return arch.holds((target,), row_arch) or arch.is_wanted((target,), [arch.Target(row_arch)])
