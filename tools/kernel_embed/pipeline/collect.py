"""Turns the files and folders that a user names into keyed sources."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable
from typing import NamedTuple

from ..errors import InputError, from_os_error
from . import globs
from .spec import MapSpec
from .walk import walk

# In a folder of sources, a file with this ending describes its neighbours.
INFO_SUFFIX = ".kernels.json"


class SourceFile(NamedTuple):
    """A file to embed. `origin` is how messages name it."""

    key: str
    path: str
    origin: str
    size: int
    is_data: bool = False
    folder: str = ""
    """The folder that it was found in, or empty if it was named."""
    unflattened: str = ""
    """What its key would be without `flatten`, if the map has that."""

    @property
    def key_folder(self) -> str:
        """What may name its arch."""
        return (self.unflattened or self.key).rpartition("/")[0]


class Collector:
    """Gathers sources, and what is wrong with them.

    `is_stale_output` tells the files of an earlier run, which no folder gives.
    """

    def __init__(
        self, spec: MapSpec, is_stale_output: Callable[[str], bool] = lambda path: False
    ) -> None:
        self.sources: list[SourceFile] = []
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
                self._add_folder(name, path, origin, is_data)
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
            source = SourceFile(key, path, origin, status.st_size, is_data, folder)
            if self._spec.flatten:
                flat = self._spec.prefix + name.rpartition("/")[2]
                source = source._replace(key=flat, unflattened=key)
            self.sources.append(source)
            self.inputs.append(path)
        else:
            cause = f"its path '{name}' does not start with strip_prefix '{self._strip[:-1]}'"
            self.errors.append(InputError(cause, "shorten strip_prefix, or move the file", origin))

    def _add_folder(self, name: str, path: str, origin: str, is_data: bool) -> None:
        self.inputs.append(path)
        for below, child in walk(path):
            child_name = f"{name}/{below}" if name else below
            child_origin = child.path if origin == path else f"{origin}/{below}"
            folder = child.path.removesuffix(child.name)
            if child.is_dir():
                self.inputs.append(child.path)
            elif child.name.endswith(INFO_SUFFIX) and not is_data:  # Data is embedded unread.
                self.info_by_folder.setdefault(folder, []).append(child.path)
                self.inputs.append(child.path)
            elif not self._is_included(child_name):
                pass
            elif not child.is_file():
                self.errors.append(_irregular(child_origin))
            elif not self._is_stale_output(child.path):
                self._add_file(child_name, child.path, child_origin, is_data, folder, child.stat())

    def _is_included(self, name: str) -> bool:
        for glob in self._spec.include:
            if globs.matches(glob, name):
                return True
        return not self._spec.include


def _irregular(origin: str) -> InputError:
    return InputError(
        "is a broken link, or no regular file", "delete it, or narrow include", origin
    )
