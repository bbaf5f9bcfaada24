"""Walks a folder. Every part of the generator that looks into one does so here."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator

from ..errors import InputError

MAX_DEPTH = 64


def walk(
    folder: str, enter: Callable[[os.DirEntry[str]], bool] = lambda subfolder: True
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each file and folder below `folder`, by name, after its path from there.

    `enter` says whether to look into a subfolder. Links are followed, and a loop is an InputError.
    """
    return _walk(folder, "", (), enter)


def _walk(
    folder: str,
    start: str,
    above: tuple[os.stat_result, ...],
    enter: Callable[[os.DirEntry[str]], bool],
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    status = os.stat(folder)
    if any(os.path.samestat(status, other) for other in above):
        raise InputError("is a link to a folder that holds it", "remove the symlink loop", folder)
    if len(above) > MAX_DEPTH:
        raise InputError(f"is over {MAX_DEPTH} folders deep", "move the files up", folder)
    with os.scandir(folder) as listing:
        children = sorted(listing, key=lambda child: child.name)
    for child in children:
        yield start + child.name, child
        if child.is_dir() and enter(child):
            yield from _walk(child.path, f"{start}{child.name}/", (*above, status), enter)
