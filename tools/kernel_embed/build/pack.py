"""Checks sources and writes their shards, a batch at a time."""

from __future__ import annotations

from ..errors import InputError, InputErrors
from ..model import Index, Shard, byte_order
from ..pack.shard_writer import Run, ShardWriter
from . import workers
from .check import Checker, Findings
from .listing import Listing, Reader
from .spec import MAX_EMBEDDED, too_large

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import BinaryIO

    from ..errors import Reporter
    from ..files import Contents
    from ..model import Entry
    from .collect import Collector, Source
    from .spec import MapSpec

# The most bytes and files that are in memory at once. Blobs are compressed within their batch.
_BATCH = (2 << 20, 256)
_COMPRESSED_BATCH = (40 << 20, 2048)


def pack(
    spec: MapSpec,
    collected: Collector,
    open_shard: Callable[[str], BinaryIO],
    reporter: Reporter,
    cores: int = 1,
) -> Listing:
    """Returns what was written, or raises InputErrors with every bad file.

    `open_shard` takes a side-car's name, or an empty one, and gives a file of `files.Outputs`.
    """
    if spec.compress and not spec.codec:
        raise InputError("compression needs zstd", "install kernel-embed[zstd]")
    checker = Checker(spec, collected.info_by_folder)
    sources = [s for s in collected.sources if checker.wanted_places(s) is not None]
    batches = _batches(sources, spec.compress)
    shards, reader = _Shards(spec, open_shard), Reader()
    errors, said = list(collected.errors), set()
    questions = workers.run(batches, lambda batch: _prepare(spec, checker, batch), cores)
    for done, ((runs, listing, faults, warnings), answer) in enumerate(questions):
        reporter.progress("packing", done, len(batches))
        errors += [InputError(*fault) for fault in faults]
        for origin, words, has_likes in warnings:
            if not (has_likes and words in said):
                reporter.warn(f"{origin}{' (and any like it)' * has_likes}: {words}")
                said.add(words)
        names = (text for source in batches[done] for text in (source.key, source.origin))
        shards.place([] if errors else runs, reader.loads(listing, names), answer)
        del answer  # It may hold the batch's bytes.
    if errors:
        raise InputErrors(errors)
    matched = set(shards.listing.matched)
    for statements in checker.info_by_folder.values() if not spec.devices else ():
        for statement in statements.unmatched(matched) if statements else ():
            reporter.warn(f"{statement.file}: no kernel beside it is named '{statement.name}'")
    shards.listing.had_sources = bool(collected.sources)
    return shards.finish()


def _batches(sources: list[Source], compress: bool) -> list[list[Source]]:
    def order(source: Source) -> tuple[str, ...]:
        # Variants of a kernel have like names, in whatever folder.
        name = source.key.rpartition("/")[2] if compress else ""
        return byte_order(name), byte_order(source.key), source.origin

    most_bytes, most_files = _COMPRESSED_BATCH if compress else _BATCH
    batches: list[list[Source]] = []
    size = 0
    for source in sorted(sources, key=order):
        if not batches or size + source.size > most_bytes or len(batches[-1]) == most_files:
            batches.append([])
            size = 0
        batches[-1].append(source)
        size += source.size
    return batches


def _prepare(spec: MapSpec, checker: Checker, batch: list[Source]) -> workers.Question:
    """Lays out a run for each shard. Asks where they go, and then writes them there."""
    findings = Findings(Listing())
    for source in batch:
        checker.check(source, findings)
    by_shard: dict[str, list[tuple[Entry, Contents]]] = {}
    for entry, data in findings.blobs if not findings.errors else ():
        by_shard.setdefault(spec.sidecar_for(entry.archs), []).append((entry, data))
        findings.listing.entries.append(entry)
    findings.listing.shards = [Shard(name) for name in by_shard]
    runs = [_lay_out(spec, shard, by_shard[shard.file]) for shard in findings.listing.shards]

    def write(places: list[tuple[str, int]]) -> None:
        for run, (path, position) in zip(runs, places):
            run.write(path, position)

    sizes = [(name, run.size, run.alignment) for name, run in zip(by_shard, runs)]
    faults = [(error.cause, error.fix, error.file) for error in findings.errors]
    return (sizes, findings.listing.dumps(), faults, findings.warnings), write


def _lay_out(spec: MapSpec, shard: Shard, blobs: list[tuple[Entry, Contents]]) -> Run:
    run, compressible = Run(shard), []
    for entry, data in blobs:
        if shard.file and entry.format == "data":
            run.add_pages(entry, data)
        elif spec.compress:
            compressible.append((entry, data))
        else:
            run.add(entry, data)
    if compressible and spec.codec:
        run.add_compressed(compressible, spec.codec, spec.compression_level)
    return run


class _Shards:
    """The shards being written, by their side-cars' names."""

    def __init__(self, spec: MapSpec, open_shard: Callable[[str], BinaryIO]) -> None:
        self.listing = Listing()
        self._spec = spec
        self._open_shard = open_shard
        self._writers: dict[str, ShardWriter] = {}
        self._writer(spec.sidecar_for(()))

    def _writer(self, name: str) -> ShardWriter:
        if name not in self._writers:
            self._writers[name] = ShardWriter(self._open_shard(name), name)
        return self._writers[name]

    def place(
        self, runs: list[tuple[str, int, int]], listing: Listing, answer: Callable[[object], None]
    ) -> None:
        offsets, places = {}, []
        for name, size, alignment in runs:
            writer = self._writer(name)
            offsets[name] = writer.reserve(size, alignment)
            places.append((writer.out.name, writer.start + offsets[name]))
            if not name and writer.shard.size > MAX_EMBEDDED:
                raise too_large(writer.shard.size)
        answer(places)
        for entry in listing.entries if runs else ():
            name = entry.extent.shard.file
            self._writers[name].adopt(entry.extent, offsets[name])
        self.listing.extend(listing)

    def finish(self) -> Listing:
        for name, writer in sorted(self._writers.items()):
            writer.finish()
            self.listing.shards.append(writer.shard)
            if name:
                entries = [e for e in self.listing.entries if e.extent.shard is writer.shard]
                end_sidecar(writer, self._spec.label, entries)
        return self.listing


def end_sidecar(writer: ShardWriter, label: str, entries: list[Entry]) -> None:
    """An index of its own entries makes a side-car a whole pack, which any reader can open."""
    from ..pack.index_writer import write_index

    writer.out.write(write_index(Index(label, entries, [writer.shard])))
