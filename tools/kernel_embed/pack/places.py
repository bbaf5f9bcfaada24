"""Where a side-car may be, given its library's directory. sidecar.cc looks in the same places."""

from __future__ import annotations

import posixpath

# The root of a library's package may be up to this many directories above the library.
_LEVELS_UP = 4


def within(folder: str, runfile: str) -> list[str]:
    """`folder` joined to each suffix of the path, since packaging rules keep more or less of it."""
    parts = runfile.split("/")
    return [posixpath.join(folder, *parts[start:]) for start in reversed(range(len(parts)))]


def around(folder: str, runfile: str) -> list[str]:
    """Like `within`, but also looks above `folder`, for a map from another Bazel package.

    Above `folder`, the bare file name does not count as a match.
    """
    places = within(folder, runfile)
    for level in range(1, _LEVELS_UP + 1):
        places += within(posixpath.join(folder, *[".."] * level), runfile)[1:]
    return places
