"""Where a side-car may lie, given the folder of its library. sidecar.cc looks in the same places."""

from __future__ import annotations

import posixpath

# How many folders above a library's own may be the root of its package.
_LEVELS_UP = 4


def within(folder: str, runfile: str) -> list[str]:
    """Packaging rules keep more or less of a file's path, so any ending of that may follow the folder."""
    parts = runfile.split("/")
    return [posixpath.join(folder, *parts[start:]) for start in reversed(range(len(parts)))]


def around(folder: str, runfile: str) -> list[str]:
    """Also above the folder, for a map from another Bazel package. There a bare name does not count."""
    places = within(folder, runfile)
    for level in range(1, _LEVELS_UP + 1):
        places += within(posixpath.join(folder, *[".."] * level), runfile)[1:]
    return places
