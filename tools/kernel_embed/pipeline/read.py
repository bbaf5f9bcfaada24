"""Reads a source, and checks it against its folder and the devices.

Every kernel file is read through this module, whether it will be packed or only examined.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from .. import arch, files, formats
from ..errors import InputError, Misplaced, from_os_error
from ..model import Code, Entry
from ..pack.layout import PAGE
from . import globs
from .collect import SourceFile
from .info import Statements
from .listing import Listing
from .spec import MAX_EMBEDDED, MapSpec, too_large

DEFAULT_ALIGNMENT = 64


class FileWarning(NamedTuple):
    """A warning about a file. If `is_common`, it is printed only for the first file that gets it."""

    origin: str
    words: str
    is_common: bool = False


@dataclass
class Findings:
    """Everything that was found while reading some sources, other than their bytes."""

    listing: Listing = field(default_factory=Listing)
    warnings: list[FileWarning] = field(default_factory=list)


class _Verdict(NamedTuple):
    """The result of checking a file's archs against its folders, which may name a new processor."""

    archs: tuple[str, ...]
    is_wanted: bool
    warnings: list[str]


class SourceReader:
    def __init__(self, spec: MapSpec, info_by_folder: dict[str, list[str]]) -> None:
        self._spec = spec
        self._info = Statements(spec.info)
        self._info_by_folder = {name: Statements(paths) for name, paths in info_by_folder.items()}
        # Thousands of files share a few folders and archs, so each combination is checked once.
        self._places: dict[str, tuple[str, ...]] = {}
        self._verdicts: dict[tuple[tuple[str, ...], tuple[str, ...]], _Verdict] = {}

    def read(self, source: SourceFile, findings: Findings) -> list[tuple[Entry, files.Payload]]:
        """Returns the source's wanted entries and their bytes. Raises InputError for a bad file."""
        try:
            blobs = [self._data(source)] if source.is_data else self._codes(source, findings)
        except InputError as error:
            raise type(error)(error.cause, error.fix, source.origin) from None
        except OSError as error:
            raise from_os_error(error).in_file(source.origin) from None
        findings.listing.entries += [entry for entry, _ in blobs]
        return blobs

    def unmatched_statements(self, listing: Listing) -> list[FileWarning]:
        """Returns a warning for each statement in a folder's info files that matched no kernel."""
        if self._spec.devices:  # The arch list may have dropped that kernel.
            return []
        matched = set(listing.matched)
        return [
            FileWarning(statement.file, f"no kernel in its directory is named '{statement.name}'")
            for statements in self._info_by_folder.values()
            for statement in statements.unmatched(matched)
        ]

    def _data(self, source: SourceFile) -> tuple[Entry, files.Payload]:
        if source.size > MAX_EMBEDDED and not (self._spec.sidecar or self._spec.compress):
            raise too_large(source.size)
        files.refuse_lfs_pointer(files.read_start(source.path, 64))
        alignment = self._spec.alignment or DEFAULT_ALIGNMENT
        return Entry(source.key, "data", (), [], alignment, source.origin), files.Unread(
            source.path, source.size
        )

    def _codes(self, source: SourceFile, findings: Findings) -> list[tuple[Entry, files.Payload]]:
        codes = formats.read_file(source.path, self._spec.codec, self._stated_format(source.key))
        blobs: list[tuple[Entry, files.Payload]] = []
        for ordinal, code in enumerate(codes):
            entry = self._entry(source, code.key(source.key, ordinal, len(codes)), code, findings)
            if entry:
                blobs.append((entry, code.data))
        return blobs

    def _stated_format(self, key: str) -> str:
        for glob, format in self._spec.stated_formats.items():
            if globs.matches(glob, key):
                return format
        return ""

    def _arch_folders(self, folder: str) -> tuple[str, ...]:
        if folder not in self._places:
            self._places[folder] = tuple(arch.arch_folders(folder))
        return self._places[folder]

    def _entry(self, source: SourceFile, key: str, code: Code, findings: Findings) -> Entry | None:
        """Returns the code's entry, or None if no listed device can run the code."""
        is_amd = code.format in formats.AMD_FORMATS
        if self._spec.amd_only and not is_amd:
            raise InputError(f"is {code.format}, not an AMD code object", "use kernel_map for it")
        held = code.archs
        case = (self._arch_folders(source.key_folder), held)
        if case not in self._verdicts:
            self._verdicts[case] = _judge(*case, self._spec.devices)
        verdict = self._verdicts[case]
        if not verdict.is_wanted:
            return None
        if verdict.archs != held:
            named = dict(zip(held, verdict.archs))
            code.images = tuple(each._replace(target=named[each.target]) for each in code.images)
            for kernel in code.kernels:
                kernel.target = named.get(kernel.target, kernel.target)
        for words in verdict.warnings:
            findings.warnings.append(FileWarning(source.origin, words, is_common=True))
        for words in code.notes:
            findings.warnings.append(FileWarning(source.origin, words))
        for name in code.includes:
            findings.listing.includes.append((source.origin, key, name))
        alignment = self._spec.alignment or (PAGE if is_amd else DEFAULT_ALIGNMENT)
        entry = entry_of(code, key, alignment, source.origin)
        for statements in (self._info_by_folder.get(source.folder), self._info):
            if statements:
                findings.listing.matched += statements.apply(entry)
        for words in _load_warnings(entry):
            findings.warnings.append(FileWarning(source.origin, words))
        return entry


def entry_of(code: Code, key: str, alignment: int, origin: str) -> Entry:
    facts = (code.format, code.archs, code.kernels, alignment, origin, code.images)
    return Entry(key, *facts, code.is_compiled_in)


def _load_warnings(entry: Entry) -> list[str]:
    """Warns of code that cannot load, and kernels that cannot launch, on their own target."""
    warnings = []
    for image in entry.images:
        if image.fault:
            warnings.append(f"its {image.target} code does not load: {image.fault}")
    for kernel in entry.kernels:
        wanted, limit = kernel.total_shared_bytes, arch.limits_of(kernel.target).shared_bytes
        if wanted > limit and not entry.image_of(kernel.target).fault:
            warnings.append(
                f"{kernel.name} needs {wanted:,} bytes of shared memory, "
                f"but {kernel.target} allows {limit:,}"
            )
    return warnings


def distinct_warnings(warnings: list[FileWarning], said: set[str]) -> list[str]:
    """Formats the warnings. A common one is skipped if it is in `said`, and otherwise added to it."""
    lines = []
    for origin, words, is_common in warnings:
        if not is_common:
            lines.append(f"{origin}: {words}")
        elif words not in said:
            lines.append(f"{origin} (and any like it): {words}")
            said.add(words)
    return lines


def check_folder(archs: tuple[str, ...], place: str, origin: str = "") -> None:
    """Raises Misplaced unless code for these archs belongs in the arch folder `place`."""
    if archs and not arch.holds(archs, place):
        cause = f"is built for {', '.join(archs)}, but is in the folder {place}/"
        raise Misplaced(cause, f"move it, or build it for {place}", origin)


def _judge(places: tuple[str, ...], held: tuple[str, ...], devices: list[arch.Target]) -> _Verdict:
    """Raises InputError if code for the archs `held` does not belong in these arch folders."""
    if not held:
        return _Verdict((), True, [])
    new_places = [t for t in map(arch.Target, places) if t.is_amd and not t.is_known]
    archs = tuple(_named(name, new_places[0]) if new_places else name for name in held)
    warnings = [
        f"{name} is newer than this release of kernel-embed; it is accepted anyway"
        for name in archs
        if not arch.Target(name).is_known
    ]
    for place in places:
        check_folder(archs, place)
        if others := arch.also_served(archs, place):
            warnings.append(
                f"also serves {', '.join(others)}, but builds for those archs leave out the folder {place}/"
            )
    return _Verdict(archs, arch.is_wanted(archs, devices), warnings)


def _named(name: str, place: arch.Target) -> str:
    """Names a new processor after its folder, since its code may hold only a processor number."""
    processor, colon, features = name.partition(":")
    return place.processor + colon + features if processor.startswith(arch.UNNAMED) else name
