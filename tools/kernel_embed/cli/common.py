"""What the subcommands share."""

from __future__ import annotations

import importlib.util
import os
import sys
import time

from ..codec import HelperZstd, PackageZstd, Zstd
from ..errors import printable


def find_codec() -> Zstd | None:
    if helper := os.environ.get("KERNEL_EMBED_ZSTD_HELPER"):
        return HelperZstd(helper)
    return PackageZstd() if importlib.util.find_spec("zstandard") else None


def show(text: str) -> None:
    """Prints text that came from a file, whatever the terminal's encoding."""
    encoding = sys.stdout.encoding
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding))


class Progress:
    """A counter on a terminal, for work that turns out to be long."""

    _FIRST_AFTER, _THEN_EVERY = 0.5, 0.1

    def __init__(self, verb: str) -> None:
        self._verb = verb
        self._next = time.monotonic() + self._FIRST_AFTER if sys.stderr.isatty() else float("inf")
        self._shown = False

    def __enter__(self) -> Progress:
        return self

    def __call__(self, done: int, total: int) -> None:
        if time.monotonic() >= self._next:
            self._next = time.monotonic() + self._THEN_EVERY
            self._shown = True
            print(f"{self._verb} {done} of {total}", end="\r", file=sys.stderr, flush=True)

    def __exit__(self, *_: object) -> None:
        if self._shown:
            print("\x1b[K", end="", file=sys.stderr, flush=True)
