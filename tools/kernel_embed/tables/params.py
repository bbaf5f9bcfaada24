"""What both of Bazel's table actions are told: the tables, and the maps that may hold their files."""

from __future__ import annotations

from .. import files
from ..model import Index, encode
from ..pack.index_reader import read_index
from .catalog import Catalog, Keying, list_unused
from .check import Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..actions import Params


def read(params: Params) -> tuple[list[Source], list[Index]]:
    """The first index is that of the map which offers the others."""
    indexes = [read_index(files.read(path)) for path in params.all("index")]
    by_package: dict[str, tuple[Keying, ...]] = {}
    for index, package, strip_prefix, prefix in zip(
        indexes, *map(params.all, ("index_package", "strip_prefix", "prefix"))
    ):
        if index.entries or not index.members:
            keying = Keying(strip_prefix.strip("/"), prefix, Catalog.of([index]))
            by_package[package] = (*by_package.get(package, ()), keying)
    # Packages may have files of the same path, so a table looks in its own package's maps, if any.
    everywhere = sum(by_package.values(), ())
    sources = [
        Source(path, name, origin, by_package.get(package, everywhere))
        for path, name, origin, package in zip(
            *map(params.all, ("src", "src_name", "src_origin", "src_package"))
        )
    ]
    return sources, indexes


def unused(indexes: list[Index], used: set[str]) -> bytes:
    return encode(list_unused(Catalog.of(indexes).sizes, used))
