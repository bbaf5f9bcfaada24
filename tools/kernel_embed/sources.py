"""Turns the files and folders that a user names into keyed sources."""

from __future__ import annotations

import os

from .errors import InputError

# In a folder of sources, a file with this ending describes its neighbours.
INFO_SUFFIX = ".kernels.json"
_MAX_DEPTH = 64


class Source:
    """A file to embed. `origin` is how messages name it, and `info` the info files beside it."""

    __slots__ = ("info", "is_data", "key", "origin", "path")

    def __init__(self, key: str, path: str, origin: str, is_data: bool) -> None:
        self.key = key
        self.path = path
        self.origin = origin
        self.is_data = is_data
        self.info: tuple[str, ...] = ()


class Collector:
    """Gathers sources, and what is wrong with them."""

    def __init__(self, strip_prefix: str, prefix: str, include: list[str]) -> None:
        self.sources: list[Source] = []
        # Every path whose change could change the sources.
        self.inputs: list[str] = []
        # Absolute paths that no folder gives: the outputs of an earlier run.
        self.left_out: set[str] = set()
        self.errors: list[InputError] = []
        self._strip = strip_prefix.strip("/") + "/" if strip_prefix.strip("/") else ""
        self._prefix = prefix
        self._include = [pattern.strip("/").split("/") for pattern in include]

    def add(self, name: str, path: str, origin: str, is_data: bool = False) -> None:
        """`name` is the path that the key is made from."""
        if os.path.isdir(path):
            self._add_folder(name, path, origin, is_data, 0)
        else:
            self._add_file(name, path, origin, is_data)

    def _add_file(self, name: str, path: str, origin: str, is_data: bool) -> Source:
        source = Source(self._prefix + name[len(self._strip) :], path, origin, is_data)
        if name.startswith(self._strip):
            self.sources.append(source)
            self.inputs.append(path)
        else:
            cause = f"its path '{name}' does not start with strip_prefix '{self._strip}'"
            self.errors.append(InputError(cause, "shorten strip_prefix, or move the file", origin))
        return source

    def _add_folder(self, name: str, path: str, origin: str, is_data: bool, depth: int) -> None:
        if depth > _MAX_DEPTH:
            raise InputError(
                f"is over {_MAX_DEPTH} folders deep", "look for a symlink loop", origin
            )
        with os.scandir(path) as listing:
            children = sorted((child.name, child.is_dir(), child.is_file()) for child in listing)
        # Data is embedded unread, whatever its name.
        described = [] if is_data else [c for c, _, _ in children if c.endswith(INFO_SUFFIX)]
        info = tuple(f"{path}/{child}" for child in described)
        absolute = os.path.abspath(path)
        self.inputs += [path, *info]
        for child, is_folder, is_file in children:
            child_name, child_path = f"{name}/{child}" if name else child, f"{path}/{child}"
            child_origin = child_path if origin == path else f"{origin}/{child}"
            if is_folder:
                self._add_folder(child_name, child_path, child_origin, is_data, depth + 1)
            elif child in described or not self._is_included(child_name):
                pass
            elif not is_file:
                cause = "is a broken link, or no regular file"
                self.errors.append(InputError(cause, "delete it, or narrow include", child_origin))
            elif absolute + os.sep + child not in self.left_out:
                self._add_file(child_name, child_path, child_origin, is_data).info = info

    def _is_included(self, name: str) -> bool:
        return not self._include or any(matches(pattern, name) for pattern in self._include)


def matches(pattern: list[str], path: str) -> bool:
    """Whether the components of a glob match the end of `path`. ** spans folders."""
    import fnmatch

    fnmatchcase = fnmatch.fnmatchcase
    parts = path.split("/")
    if not fnmatchcase(parts[-1], pattern[-1]):
        return False
    if len(pattern) == 1:
        return True
    reached = set(range(len(parts)))
    for piece in pattern:
        if piece == "**":
            reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
        else:
            reached = {
                at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], piece)
            }
    return len(parts) in reached
