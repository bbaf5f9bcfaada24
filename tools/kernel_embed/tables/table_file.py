"""A table's file, and the places where the files that its rows name may be."""

from __future__ import annotations

import posixpath
from typing import NamedTuple

from .. import files
from ..errors import InputError
from . import reader
from .catalog import KeyedCatalog


class TableFile(NamedTuple):
    """`name` is its path as the rules of `catalogs` know it, and `origin` as messages do."""

    path: str
    name: str
    origin: str
    catalogs: tuple[KeyedCatalog, ...]

    def read(self, required: list[str], errors: list[InputError]) -> reader.Table:
        data = files.read_start(self.path, reader.MAX_FILE + 1)
        return reader.read(data, self.origin, required, errors)

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.name)

    @property
    def stem(self) -> str:
        return posixpath.basename(self.name).partition(".")[0]
