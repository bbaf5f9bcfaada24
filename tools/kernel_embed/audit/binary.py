"""The data that the audit collects about one binary."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from ..model import Entry, Index


@dataclass
class Binary:
    """A program, library, object or static archive, or all the loose kernel files under one path."""

    path: str
    """The binary's path within `archive`, or its path on disk if `archive` is empty."""
    name: str
    """The binary's path relative to the directory or archive that the user named."""
    archive: str = ""
    containers: list[Entry] = field(default_factory=list)
    """The binary's fatbins and bundles. An entry lists its kernels only if we needed their names."""
    indexes: list[Index] = field(default_factory=list)
    maps: list[list[Entry]] = field(default_factory=list)
    """For each map, its own entries and those of its deps."""
    unavailable: dict[Entry, str] = field(default_factory=dict)
    """For each entry whose side-car cannot be used, the reason why."""
    missing_deps: int = 0
    bytes_by_arch: Counter[str] = field(default_factory=Counter)
    images_by_arch: Counter[str] = field(default_factory=Counter)
    kernel_sizes: dict[tuple[str, str], list[int]] = field(default_factory=dict)
    """The size of each copy of a kernel, by name and target. Only `--largest` fills this in."""
    notes: list[str] = field(default_factory=list)
    unjudged: list[str] = field(default_factory=list)
    """The subset of `notes` about code that a GPU may need but that the audit could not examine."""

    def entries(self) -> list[Entry]:
        return [*self.containers, *(entry for map in self.maps for entry in map)]

    def count_entry(self, entry: Entry, with_sizes: bool) -> None:
        """Splits a file's size evenly among archs and kernels, as an index has only the total."""
        if entry.format == "data":
            return
        archs = entry.archs or sorted({k.target for k in entry.kernels}) or [entry.format]
        for arch in archs:
            self.bytes_by_arch[arch] += entry.extent.stored_size // len(archs)
            self.images_by_arch[arch] += 1
        for kernel in entry.kernels if with_sizes else ():
            size = entry.extent.size // len(entry.kernels)
            self.kernel_sizes.setdefault((kernel.name, kernel.target), []).append(size)
