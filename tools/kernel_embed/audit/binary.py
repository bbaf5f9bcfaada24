"""What the audit knows of one binary."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from ..model import Entry, Index


@dataclass
class Binary:
    """A program, library, object or archive. The loose kernel files of one path count as one too."""

    path: str
    """Its path within `archive`, or on disk if that is empty."""
    name: str
    """Its path within what the user named."""
    archive: str = ""
    containers: list[Entry] = field(default_factory=list)
    """Its fatbins and bundles. An entry has kernels only where their names were needed."""
    indexes: list[Index] = field(default_factory=list)
    maps: list[list[Entry]] = field(default_factory=list)
    """The entries of each map with its deps."""
    unavailable: dict[Entry, str] = field(default_factory=dict)
    """Why the bytes of these entries cannot be had."""
    missing_deps: int = 0
    bytes_by_arch: Counter[str] = field(default_factory=Counter)
    images_by_arch: Counter[str] = field(default_factory=Counter)
    kernel_sizes: dict[tuple[str, str], list[int]] = field(default_factory=dict)
    """For a kernel's name and target, the size of each copy. It is filled in only on request."""
    notes: list[str] = field(default_factory=list)
    unjudged: list[str] = field(default_factory=list)
    """Those of the notes that stand for code which a GPU may need."""

    def entries(self) -> list[Entry]:
        return [*self.containers, *(entry for map in self.maps for entry in map)]

    def count_entry(self, entry: Entry, with_sizes: bool) -> None:
        """A file's archs and kernels share its bytes evenly, since an index tells no more."""
        if entry.format == "data":
            return
        archs = entry.archs or sorted({k.target for k in entry.kernels}) or [entry.format]
        for arch in archs:
            self.bytes_by_arch[arch] += entry.extent.stored_size // len(archs)
            self.images_by_arch[arch] += 1
        for kernel in entry.kernels if with_sizes else ():
            size = entry.extent.size // len(entry.kernels)
            self.kernel_sizes.setdefault((kernel.name, kernel.target), []).append(size)
