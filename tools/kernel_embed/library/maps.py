"""Map, Blob, Kernel and Arg, as kernel_embed.h has them."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from .. import arch, merge, model, needs, resolver
from ..errors import InputError

Pieces = Callable[[model.Entry], Iterable[bytes]]

# The readers behind blobs share a decompressor and its cache.
_READING = threading.Lock()


class Arg(NamedTuple):
    """A kernel's argument. Here and in Kernel, zero or empty means that the format does not say."""

    name: str
    kind: str
    """In the format's own words: "global_buffer", "by_value", "storage_buffer" and so on."""
    type: str
    offset: int
    """In bytes, within the argument buffer or the push constants."""
    size: int
    set: int
    binding: int
    hidden: bool
    """Whether HIP fills it in, and not the caller."""
    padding: bool
    """Whether its kind or name says that it only fills a gap between arguments."""


class Kernel(model.Kernel):
    """One entry point, as built for one target, and the `blob` that holds it.

    `name` is the symbol to ask the driver for, also when the kernel was found by an alias.
    """

    args: tuple[Arg, ...]  # type: ignore[assignment]

    def __init__(self, kernel: model.Kernel, blob: Blob) -> None:
        super().__init__(kernel.name, *model.traits_of(kernel))
        self.args = tuple(Arg(*arg, arg.is_hidden, arg.is_padding) for arg in kernel.args)
        self.blob = blob

    @property
    def needs(self) -> dict[str, str]:
        """As Blob.needs, for the one image that holds this kernel."""
        return needs.highest([self.blob._entry.image_of(self.target)])

    def __repr__(self) -> str:
        return f"<Kernel {self.name!r} for {self.target} in {self.blob.key!r}>"


class Blob:
    """One embedded file. Only `data` and `pieces` ever decompress, or open a side-car."""

    def __init__(self, entry: model.Entry, pieces: Pieces) -> None:
        self._entry = entry
        self._pieces = pieces
        self.key: str = entry.key
        self.format: str = entry.format
        self.archs: tuple[str, ...] = entry.archs
        self.arch: str = entry.archs[0] if len(entry.archs) == 1 else ""
        """The full target ID. Empty where there are none or several."""
        self.alignment: int = entry.alignment
        self.size: int = entry.extent.size
        self.stored_size: int = entry.extent.stored_size
        self.images: tuple[model.Image, ...] = entry.images

    @property
    def needs(self) -> dict[str, str]:
        """The oldest runtime that loads all of the file, such as {"cuda": "12.4"}."""
        return needs.highest(self.images)

    @cached_property
    def kernels(self) -> tuple[Kernel, ...]:
        return tuple(Kernel(kernel, self) for kernel in self._entry.kernels)

    @cached_property
    def data(self) -> bytes:
        """The file's bytes, checked on first use and then kept.

        Raises InputError where they cannot be had. Each later use tries again.
        """
        return b"".join(self.pieces())

    def pieces(self) -> Iterator[bytes]:
        """The bytes in pieces, none of them kept. A wrong checksum raises after the last."""
        pieces = iter(self._pieces(self._entry))
        while True:
            with _READING:
                piece = next(pieces, None)
            if piece is None:
                return
            yield piece

    def __repr__(self) -> str:
        return f"<Blob {self.key!r}: {self.format}, {self.size} bytes>"


class Map:
    """Blobs by key, and kernels by name and device. It is safe from any thread."""

    def __init__(self, indexes: list[model.Index], pieces: Pieces) -> None:
        """`indexes` are the map's own, and then those of its deps."""
        self.label: str = indexes[0].label
        self._entries = merge.entries(indexes)
        self._blobs = [Blob(entry, pieces) for entry in self._entries]
        self._by_key = {blob.key: blob for blob in self._blobs}

    def __len__(self) -> int:
        return len(self._blobs)

    def __iter__(self) -> Iterator[Blob]:
        """In the byte order of the keys."""
        return iter(self._blobs)

    def __getitem__(self, at: int | str) -> Blob:
        """The blob at a position or under a key."""
        return self._by_key[at] if isinstance(at, str) else self._blobs[at]

    def __contains__(self, key: object) -> bool:
        return key in self._by_key

    def find(self, key: str) -> Blob | None:
        return self._by_key.get(key)

    def names(self, key_prefix: str = "") -> list[str]:
        """Every kernel name and alias, sorted."""
        return self._kernels.names(key_prefix)

    def resolve(self, name: str, device: str, key_prefix: str = "") -> Kernel | None:
        """The one best kernel of this name for a device: HIP's gcnArchName, "sm_90" or "metal".

        None if none runs there, or if several suit it equally, since the wrong one can hang a GPU.
        """
        candidates = self._kernels.judge(name, device, key_prefix)
        return next((self._kernel(c) for c in candidates if c.verdict == resolver.CHOSEN), None)

    def explain(self, name: str, device: str, key_prefix: str = "") -> str:
        """What `resolve` gives and why, with a line for each kernel of that name.

        Warns if the device is none that we know.
        """
        try:
            arch.canonical(device)
        except InputError as error:
            warnings.warn(error.cause, stacklevel=2)
        candidates = self._kernels.judge(name, device, key_prefix)
        return resolver.explain(name, device, candidates, self._kernels.nearest(name))

    def verdicts(self, name: str, device: str, key_prefix: str = "") -> list[tuple[Kernel, str]]:
        """The lines of `explain` as values: each kernel of that name, with "chosen" or why not."""
        return [(self._kernel(c), c.verdict) for c in self._kernels.judge(name, device, key_prefix)]

    def _kernel(self, candidate: resolver.Candidate) -> Kernel:
        entry = candidate.entry
        return self._by_key[entry.key].kernels[entry.kernels.index(candidate.kernel)]

    @cached_property
    def _kernels(self) -> resolver.KernelsByName:
        return resolver.KernelsByName(self._entries)

    def __repr__(self) -> str:
        return f"<Map {self.label!r}: {len(self)} blobs>"
