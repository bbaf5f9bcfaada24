"""What `import kernel_embed` offers. docs/python.md is the manual."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence

from ..errors import InputError
from .maps import Arg, Blob, Kernel, Map
from .maps_at_path import MapsAtPath

__all__ = ["Arg", "Blob", "InputError", "Kernel", "Map", "open", "open_all"]


def open(
    path: str | os.PathLike[str],
    map: str | None = None,
    *,
    sidecar_dirs: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = (),
) -> Map:
    """The map in a pack, an object, a program or a shared library. Only its index is read.

    A kernel file or a folder of them counts as a map of itself, and a manifest as one with no bytes.

    Args:
      path: The file or folder.
      map: The label, name or C++ namespace of a map. Needed unless one map offers all the others.
      sidecar_dirs: Where to look for side-cars. By default, beside `path`.

    Raises:
      InputError: The file is damaged, or holds no such map.
      OSError: It cannot be read.
    """
    return _contents(path, map, sidecar_dirs).only_map()


def open_all(
    path: str | os.PathLike[str],
    *,
    sidecar_dirs: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = (),
) -> list[Map]:
    """Like `open`, for each of the file's maps that is not among the deps of another."""
    return _contents(path, None, sidecar_dirs).maps()


def _contents(
    path: str | os.PathLike[str],
    map: str | None,
    folders: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
) -> MapsAtPath:
    folders = [folders] if isinstance(folders, (str, os.PathLike)) else folders
    # Absolute, since bytes are read later and the caller may have changed folder by then.
    contents = MapsAtPath(os.path.abspath(path), map, [os.path.abspath(each) for each in folders])
    for note in contents.notes:
        warnings.warn(note, stacklevel=3)
    return contents
