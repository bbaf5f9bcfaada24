"""What packing tells linking, and its way from one process or action to the next."""

from __future__ import annotations

import marshal

from ..model import Arg, Entry, Extent, Kernel, Shard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

_KERNEL_FIELDS = tuple(name for name in Kernel.__slots__ if name != "args")


class Listing:
    def __init__(self) -> None:
        self.shards: list[Shard] = []
        self.entries: list[Entry] = []
        # Whether there were any sources, before those for unwanted archs were dropped.
        self.had_sources = False
        # The statements that found a kernel, each as its info file and its place there.
        self.matched: list[tuple[str, int]] = []
        # What sources include, each as an origin, its key and the included name.
        self.includes: list[tuple[str, str, str]] = []

    def extend(self, other: Listing) -> None:
        self.entries += other.entries
        self.matched += other.matched
        self.includes += other.includes

    def dumps(self) -> bytes:
        """Through marshal, which needs no import. Only the same interpreter reads it back."""
        arg_lists = {id(k.args): k.args for entry in self.entries for k in entry.kernels}
        lists = {identity: number for number, identity in enumerate(arg_lists)}
        extents = {entry.extent: number for number, entry in enumerate(self.entries)}
        rows = []
        for entry in self.entries:
            e = entry.extent
            kernels = [
                (lists[id(kernel.args)], [getattr(kernel, name) for name in _KERNEL_FIELDS])
                for kernel in entry.kernels
            ]
            facts = (entry.key, entry.format, entry.archs, entry.alignment, entry.origin)
            place = (self.shards.index(e.shard), e.offset, e.size, e.crc, e.digest)
            frame = e.codec and (
                e.codec,
                e.stored_size,
                e.stored_crc,
                [extents[b] for b in e.bases],
            )
            rows.append((facts, kernels, place, frame))
        args = [
            marshal.dumps([[getattr(arg, name) for name in Arg.__slots__] for arg in args], 2)
            for args in arg_lists.values()
        ]
        shards = [(shard.file, shard.id, shard.size) for shard in self.shards]
        # Later versions mark objects by their reference counts, and so are not reproducible.
        return marshal.dumps((shards, args, rows, self.matched, self.includes, self.had_sources), 2)


class Reader:
    """Gives equal values of all the listings that it reads one object, which saves time and memory."""

    def __init__(self) -> None:
        self._args: dict[bytes, tuple[Arg, ...]] = {}
        self._values: dict[object, Any] = {}

    def loads(self, data: bytes, known: Iterable[str] = ()) -> Listing:
        """Keys and origins that are `known` are not kept a second time."""
        same = {text: text for text in known}.get
        listing = Listing()
        shards, args, rows, listing.matched, listing.includes, listing.had_sources = marshal.loads(
            data
        )
        listing.shards = [Shard(*shard) for shard in shards]
        args = list(map(self._arg_list, args))
        shared = self._values.setdefault
        for (key, format, archs, alignment, origin), kernels, (shard, *place, digest), _ in rows:
            key, origin = same(key, key), same(origin, origin)
            entry = Entry(key, shared(format, format), shared(archs, archs), [], alignment, origin)
            entry.extent = Extent(listing.shards[shard], *place)
            entry.extent.digest = digest
            for number, values in kernels:
                kernel = Kernel.__new__(Kernel)
                kernel.args = args[number]
                for name, value in zip(_KERNEL_FIELDS, map(shared, values, values)):
                    setattr(kernel, name, value)
                entry.kernels.append(kernel)
            listing.entries.append(entry)
        for entry, (_, _, _, frame) in zip(listing.entries, rows):
            if frame:
                extent = entry.extent
                extent.codec, extent.stored_size, extent.stored_crc, bases = frame
                extent.bases = tuple([listing.entries[base].extent for base in bases])
        return listing

    def _arg_list(self, data: bytes) -> tuple[Arg, ...]:
        if data not in self._args:
            rows = marshal.loads(data)
            self._args[data] = tuple([Arg(**dict(zip(Arg.__slots__, row))) for row in rows])
        return self._args[data]
