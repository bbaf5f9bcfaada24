"""The public API of `import kernel_embed`. See docs/reference/python.md."""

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
    """Opens the map in a pack, an object, a program or a shared library. Only its index is read.

    A kernel file, or a directory of kernel files, is treated as a map of those files. A manifest is
    treated as a map whose blobs have no data.

    Args:
      path: The file or directory to open.
      map: The label, name or C++ namespace of a map. It is required unless one map has all the
        others as deps.
      sidecar_dirs: Where to look for side-cars. The default is the directory that contains `path`.

    Raises:
      InputError: The file is damaged, or holds no such map.
      OSError: The file cannot be read.
    """
    return _contents(path, map, sidecar_dirs).only_map()


def open_all(
    path: str | os.PathLike[str],
    *,
    sidecar_dirs: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = (),
) -> list[Map]:
    """Like `open`, but returns every map in the file that is not a dep of another map."""
    return _contents(path, None, sidecar_dirs).maps()


def _contents(
    path: str | os.PathLike[str],
    map: str | None,
    folders: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
) -> MapsAtPath:
    folders = [folders] if isinstance(folders, (str, os.PathLike)) else folders
    # Use absolute paths, since the working directory may change before the bytes are read.
    contents = MapsAtPath(os.path.abspath(path), map, [os.path.abspath(each) for each in folders])
    for note in contents.notes:
        warnings.warn(note, stacklevel=3)
    return contents
