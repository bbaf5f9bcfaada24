"""Turns the files and folders that a user names into keyed sources."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable
from typing import NamedTuple

from ..errors import InputError, from_os_error
from . import globs
from .spec import MapSpec

# In a folder of sources, a file with this ending describes its neighbours.
INFO_SUFFIX = ".kernels.json"
_MAX_DEPTH = 64


class Source(NamedTuple):
    """A file to embed. `origin` is how messages name it."""

    key: str
    path: str
    origin: str
    size: int
    is_data: bool
    folder: str
    """The folder that it was found in, or empty if it was named."""


class Collector:
    """Gathers sources, and what is wrong with them.

    `is_stale_output` tells the files of an earlier run, which no folder gives.
    """

    def __init__(
        self, spec: MapSpec, is_stale_output: Callable[[str], bool] = lambda path: False
    ) -> None:
        self.sources: list[Source] = []
        self.info_by_folder: dict[str, list[str]] = {}
        # Every path whose change could change the sources.
        self.inputs: list[str] = []
        self.errors: list[InputError] = []
        self._spec = spec
        self._strip = spec.strip_prefix.strip("/") + "/" if spec.strip_prefix.strip("/") else ""
        self._is_stale_output = is_stale_output

    def add(self, name: str, path: str, origin: str, is_data: bool = False) -> None:
        """`name` is the path that the key is made from."""
        try:
            status = os.stat(path)
            if stat.S_ISDIR(status.st_mode):
                self._add_folder(name, path, origin, is_data, 0)
            else:
                self._add_file(name, path, origin, is_data, "", status)
        except OSError as error:
            self.errors.append(from_os_error(error))

    def _add_file(
        self, name: str, path: str, origin: str, is_data: bool, folder: str, status: os.stat_result
    ) -> None:
        if not stat.S_ISREG(status.st_mode):
            self.errors.append(_irregular(origin))
        elif name.startswith(self._strip):
            key = self._spec.prefix + name[len(self._strip) :]
            self.sources.append(Source(key, path, origin, status.st_size, is_data, folder))
            self.inputs.append(path)
        else:
            cause = f"its path '{name}' does not start with strip_prefix '{self._strip[:-1]}'"
            self.errors.append(InputError(cause, "shorten strip_prefix, or move the file", origin))

    def _add_folder(self, name: str, path: str, origin: str, is_data: bool, depth: int) -> None:
        if depth > _MAX_DEPTH:
            raise InputError(
                f"is over {_MAX_DEPTH} folders deep", "look for a symlink loop", origin
            )
        with os.scandir(path) as listing:
            children = sorted(listing, key=lambda child: child.name)
        self.inputs.append(path)
        for child in children:
            child_name = f"{name}/{child.name}" if name else child.name
            child_path = f"{path}/{child.name}"
            child_origin = child_path if origin == path else f"{origin}/{child.name}"
            if child.is_dir():
                self._add_folder(child_name, child_path, child_origin, is_data, depth + 1)
            elif child.name.endswith(INFO_SUFFIX) and not is_data:  # Data is embedded unread.
                self.info_by_folder.setdefault(path, []).append(child_path)
                self.inputs.append(child_path)
            elif not self._is_included(child_name):
                pass
            elif not child.is_file():
                self.errors.append(_irregular(child_origin))
            elif not self._is_stale_output(child_path):
                self._add_file(child_name, child_path, child_origin, is_data, path, child.stat())

    def _is_included(self, name: str) -> bool:
        for glob in self._spec.include:
            if globs.matches(glob, name):
                return True
        return not self._spec.include


def _irregular(origin: str) -> InputError:
    return InputError(
        "is a broken link, or no regular file", "delete it, or narrow include", origin
    )
