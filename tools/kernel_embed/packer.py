"""Reads and checks sources, and packs the wanted ones into a shard."""

from __future__ import annotations

import os

from . import arch, files, formats
from .errors import InputError, InputErrors, from_os_error
from .model import Entry, Index, byte_order
from .pack.layout import PAGE
from .pack.shard_writer import ShardWriter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import BinaryIO

    from .codec import Zstd
    from .errors import Reporter
    from .model import Code
    from .sources import Collector, Source

DEFAULT_ALIGNMENT = 64
MAX_ALIGNMENT = 1 << 21
# x86-64's default code model reaches 2 GiB, and the rest of the program needs some of that.
MAX_EMBEDDED = 1792 << 20


class Options:
    """A map's attributes, as far as packing needs them."""

    alignment = 0
    amd_only = False
    codec: Zstd | None = None
    compress = False
    devices: tuple[str, ...] = ()
    # Whether other shards will join this one, and might clash with any of its keys.
    has_siblings = False
    sidecar = ""
    progress: Callable[[int, int], None] | None = None


def pack(out: BinaryIO, collected: Collector, options: Options, reporter: Reporter) -> Index:
    """Writes one shard and returns its contents, or raises InputErrors with every bad file."""
    return _Packer(out, options, reporter).pack(collected.sources, list(collected.errors))


def too_large(size: int) -> InputError:
    return InputError(
        f"would embed at least {size >> 20} MiB, and more than {MAX_EMBEDDED >> 20} MiB does not link",
        'set storage = "sidecar" (docs/storage.md), or compress, or build for fewer archs',
    )


class _Packer:
    def __init__(self, out: BinaryIO, options: Options, reporter: Reporter) -> None:
        self._options = options
        self._reporter = reporter
        self._devices = [arch.Target(device) for device in options.devices]
        self._writer = ShardWriter(
            out, options.sidecar, options.codec if options.compress else None
        )
        self._entries: list[Entry] = []
        # For each statement of a folder's info file, whether it has matched a kernel.
        self._stated: dict[tuple[str, str], bool] = {}
        # Thousands of files share a few folders and archs, so each pair is judged once.
        self._verdicts: dict[tuple[tuple[str, ...], ...], tuple[bool, tuple[str, ...]]] = {}
        self._places: dict[str, tuple[str, ...] | None] = {}

    def pack(self, sources: list[Source], errors: list[InputError]) -> Index:
        # Taken off the list one by one, so that their memory serves the entries.
        sources.sort(key=lambda source: byte_order(source.key), reverse=True)
        total, previous = len(sources), None
        while sources:
            if self._options.progress:
                self._options.progress(total - len(sources), total)
            source = sources.pop()
            clashes = source.key in (previous, sources[-1].key if sources else None)
            previous, first = source.key, len(self._entries)
            try:
                self._add(source)
                # Only a clash's message needs the path, and paths are a fifth of our memory.
                if len(self._entries) == first + 1 and not (clashes or self._options.has_siblings):
                    self._entries[first].origin = source.key
            except InputError as error:
                errors.append(error.in_file(source.origin))
            except OSError as error:
                if error.filename is None:  # Writing failed, not reading.
                    raise
                errors.append(from_os_error(error))
            if self._writer.size > MAX_EMBEDDED and not self._options.sidecar:
                raise InputErrors([*errors, too_large(self._writer.size)])
        if errors:
            raise InputErrors(errors)
        for (file, name), matched in self._stated.items():
            if not matched and not self._devices:
                self._reporter.warn(f"{file}: no kernel beside it is named '{name}'")
        self._writer.finish()
        return Index("", self._entries, [self._writer.shard])

    def _add(self, source: Source) -> None:
        # Of a folder, `places` are the arch folders, or None if one is not wanted.
        folder = source.key.rpartition("/")[0]
        if folder not in self._places:
            names = arch.arch_folders(folder)
            wanted = all(arch.is_wanted((name,), self._devices) for name in names)
            self._places[folder] = tuple(names) if wanted else None
        places = self._places[folder]
        if places is None:
            return
        if source.is_data:
            self._add_data(source)
            return
        codes = formats.read(files.read(source.path), self._options.codec)
        entries = [self._entry(source, places, code, i, len(codes)) for i, code in enumerate(codes)]
        if source.info:
            from . import info

            statements = info.load(source.info)
            unused = info.apply(statements, [entry for entry in entries if entry])
            for statement in statements:
                about = (statement.file, statement.name)
                self._stated[about] = self._stated.get(about, False) or statement not in unused
        for code, entry in zip(codes, entries):
            if entry:
                self._entries.append(entry)
                self._writer.add(entry, code.data)

    def _add_data(self, source: Source) -> None:
        size = os.path.getsize(source.path)
        if size > MAX_EMBEDDED and not (self._options.sidecar or self._options.compress):
            raise too_large(size)
        alignment = self._options.alignment or DEFAULT_ALIGNMENT
        entry = Entry(source.key, "data", (), [], alignment, source.origin)
        self._writer.add_data(entry, _data_pieces(source.path))
        self._entries.append(entry)

    def _entry(
        self, source: Source, places: tuple[str, ...], code: Code, ordinal: int, count: int
    ) -> Entry | None:
        is_amd = code.format in formats.AMD_FORMATS
        if self._options.amd_only and not is_amd:
            raise InputError(f"is {code.format}, not an AMD code object", "use kernel_map for it")
        if (places, code.archs) not in self._verdicts:
            self._verdicts[places, code.archs] = self._judge(source, places, code.archs)
        wanted, named = self._verdicts[places, code.archs]
        if not wanted:
            return None
        for kernel in code.kernels if named else ():
            kernel.target = named[code.archs.index(kernel.target)]
        for note in code.notes:
            self._reporter.warn(f"{source.origin}: {note}")
        key = code.key(source.key, ordinal, count)
        alignment = self._options.alignment or (PAGE if is_amd else DEFAULT_ALIGNMENT)
        return Entry(key, code.format, named, code.kernels, alignment, source.origin)

    def _judge(
        self, source: Source, places: tuple[str, ...], held: tuple[str, ...]
    ) -> tuple[bool, tuple[str, ...]]:
        """Whether code for these archs is wanted, and the archs with unnamed ones named."""
        new_place = next((p for p in places if p[0] == "g" and not arch.Target(p).is_known), "")
        held = tuple(_named(name, new_place) for name in held)
        warnings = [
            f"{name} is newer than our table of processors; it is embedded all the same"
            for name in held
            if not arch.Target(name).is_known
        ]
        for place in places if held else ():
            if not arch.holds(held, place):
                raise InputError(
                    f"is built for {', '.join(held)}, but lies in the folder {place}/",
                    f"move it, or build it for {place}",
                )
            if others := arch.also_served(held, place):
                warnings.append(
                    f"also serves {', '.join(others)}, but builds for those leave out {place}/"
                )
        wanted = arch.is_wanted(held, self._devices)
        for warning in warnings if wanted else ():
            self._reporter.warn(f"{source.origin} (and any like it): {warning}")
        return wanted, held


def _named(name: str, place: str) -> str:
    """A new processor's code may hold only its number. Its folder then gives the name."""
    processor, colon, features = name.partition(":")
    if place and processor.startswith(arch.UNNAMED):
        return place.partition(":")[0] + colon + features
    return name


def _data_pieces(path: str) -> Iterator[bytes]:
    with open(path, "rb", buffering=0) as file:
        piece = file.read(1 << 20)
        formats.refuse_lfs_pointer(piece)
        while piece:
            yield piece
            piece = file.read(1 << 20)
