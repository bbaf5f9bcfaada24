"""Reads sources, checks them against their folders and the devices, and gives the wanted entries."""

from __future__ import annotations

from .. import arch, files, formats
from ..errors import InputError, from_os_error
from ..model import Entry
from ..pack.layout import PAGE
from . import globs
from .spec import MAX_EMBEDDED, too_large

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..files import Contents
    from ..model import Code
    from .collect import Source
    from .info import Statements
    from .listing import Listing
    from .spec import MapSpec

DEFAULT_ALIGNMENT = 64


class Findings:
    """What some sources gave. A warning is a file, words, and whether other files may be alike."""

    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        self.blobs: list[tuple[Entry, Contents]] = []
        self.errors: list[InputError] = []
        self.warnings: list[tuple[str, str, bool]] = []


class _Verdict:
    """On code for some archs in some arch folders. `archs` has the unnamed ones named."""

    def __init__(self, places: tuple[str, ...], held: tuple[str, ...], spec: MapSpec) -> None:
        new_place = next((p for p in places if p[0] == "g" and not arch.Target(p).is_known), "")
        self.archs = tuple(_named(name, new_place) for name in held)
        self.wanted = arch.is_wanted(self.archs, spec.devices)
        self.warnings = [
            f"{name} is newer than our table of processors; it is embedded all the same"
            for name in self.archs
            if not arch.Target(name).is_known
        ]
        for place in places if held else ():
            if not arch.holds(self.archs, place):
                raise InputError(
                    f"is built for {', '.join(self.archs)}, but lies in the folder {place}/",
                    f"move it, or build it for {place}",
                )
            if others := arch.also_served(self.archs, place):
                self.warnings.append(
                    f"also serves {', '.join(others)}, but builds for those leave out {place}/"
                )


class Checker:
    def __init__(self, spec: MapSpec, info_by_folder: dict[str, list[str]]) -> None:
        self._spec = spec
        self._info = _statements(spec.info)
        self.info_by_folder = {folder: _statements(p) for folder, p in info_by_folder.items()}
        # Thousands of files share a few folders and archs, so each is judged once.
        self._verdicts: dict[tuple[tuple[str, ...], ...], _Verdict] = {}
        self._places: dict[str, tuple[str, ...] | None] = {}

    def wanted_places(self, source: Source) -> tuple[str, ...] | None:
        """The arch folders in a source's key, or None if one is not wanted."""
        folder = source.key.rpartition("/")[0]
        if folder not in self._places:
            names = tuple(arch.arch_folders(folder))
            wanted = all(arch.is_wanted((name,), self._spec.devices) for name in names)
            self._places[folder] = names if wanted else None
        return self._places[folder]

    def check(self, source: Source, findings: Findings) -> None:
        try:
            if source.is_data:
                findings.blobs.append(self._data(source))
                return
            stated = (
                f for g, f in self._spec.stated_formats.items() if globs.matches(g, source.key)
            )
            codes = formats.read_file(source.path, self._spec.codec, next(stated, ""))
            for ordinal, code in enumerate(codes):
                self._add(source, code.key(source.key, ordinal, len(codes)), code, findings)
        except InputError as error:
            findings.errors.append(InputError(error.cause, error.fix, source.origin))
        except OSError as error:
            findings.errors.append(from_os_error(error).in_file(source.origin))

    def _data(self, source: Source) -> tuple[Entry, Contents]:
        if source.size > MAX_EMBEDDED and not (self._spec.sidecar or self._spec.compress):
            raise too_large(source.size)
        with open(source.path, "rb") as file:
            formats.refuse_lfs_pointer(file.read(64))
        alignment = self._spec.alignment or DEFAULT_ALIGNMENT
        entry = Entry(source.key, "data", (), [], alignment, source.origin)
        return entry, files.Unread(source.path, source.size)

    def _add(self, source: Source, key: str, code: Code, findings: Findings) -> None:
        is_amd = code.format in formats.AMD_FORMATS
        if self._spec.amd_only and not is_amd:
            raise InputError(f"is {code.format}, not an AMD code object", "use kernel_map for it")
        places = self.wanted_places(source) or ()
        if (places, code.archs) not in self._verdicts:
            self._verdicts[places, code.archs] = _Verdict(places, code.archs, self._spec)
        verdict = self._verdicts[places, code.archs]
        if not verdict.wanted:
            return
        if verdict.archs != code.archs:
            named = dict(zip(code.archs, verdict.archs))
            for kernel in code.kernels:
                kernel.target = named.get(kernel.target, kernel.target)
        for warning in verdict.warnings:
            findings.warnings.append((source.origin, warning, True))
        for note in code.notes:
            findings.warnings.append((source.origin, note, False))
        for name in code.includes:
            findings.listing.includes.append((source.origin, key, name))
        alignment = self._spec.alignment or (PAGE if is_amd else DEFAULT_ALIGNMENT)
        entry = Entry(key, code.format, verdict.archs, code.kernels, alignment, source.origin)
        for statements in (self.info_by_folder.get(source.folder), self._info):
            if statements:
                findings.listing.matched += statements.apply(entry)
        findings.blobs.append((entry, code.data))


def _statements(paths: Sequence[str]) -> Statements | None:
    if not paths:
        return None
    from .info import Statements

    return Statements(paths)


def _named(name: str, place: str) -> str:
    """A new processor's code may hold only its number. Its folder then gives the name."""
    processor, colon, features = name.partition(":")
    if place and processor.startswith(arch.UNNAMED):
        return place.partition(":")[0] + colon + features
    return name
