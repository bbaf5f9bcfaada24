"""Opens the file that a subcommand is to look into."""

from __future__ import annotations

import argparse
import os
import zlib

from .. import files, formats
from ..errors import InputError, Reporter
from ..model import Entry, Extent, Index, Shard
from ..pack.finder import Packs
from .common import find_codec


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="a pack, or an object, executable or library that holds one")
    parser.add_argument("--map", metavar="LABEL", help="only this one of the file's maps")
    parser.add_argument("--sidecar-dir", default="", metavar="DIR", help="where the side-cars are")


def open_packs(arguments: argparse.Namespace, reporter: Reporter, sidecars: bool) -> Packs:
    """The checked packs of `arguments.file`, narrowed to `arguments.map`."""
    packs = Packs(arguments.file, find_codec(), arguments.sidecar_dir)
    if not packs.indexes:
        raise _no_pack(arguments.file)
    by_id = {index.id: index for index in packs.indexes}
    if arguments.map:
        chosen = [index for index in packs.indexes if index.label == arguments.map]
        if not chosen:
            labels = ", ".join(index.label for index in packs.indexes)
            raise InputError(f"has no map {arguments.map}", f"choose from {labels}", arguments.file)
        packs.indexes = [*chosen, *(by_id[id] for id in chosen[0].members if id in by_id)]
    for index in packs.indexes:
        if missing := sum(id not in by_id for id in index.members):
            reporter.warn(f"{index.label} also offers {missing} map(s) that other files hold")
    packs.check(sidecars)
    return packs


def open_contents(arguments: argparse.Namespace, reporter: Reporter) -> list[Index]:
    """The maps in a file. A kernel file counts as a map of itself."""
    path = arguments.file
    if Packs(path).indexes:
        return open_packs(arguments, reporter, sidecars=False).indexes
    data = files.read(path)
    try:
        codes = formats.read(data, find_codec())
    except InputError as error:
        is_binary = error.cause.startswith(
            ("is a host", "is a Windows", "is a Mach-O", "is an ar ")
        )
        raise (_no_pack(path) if is_binary else error.in_file(path)) from None
    entries = []
    for ordinal, code in enumerate(codes):
        for note in code.notes:
            reporter.warn(f"{path}: {note}")
        key = code.key(os.path.basename(path), ordinal, len(codes))
        entry = Entry(key, code.format, code.archs, code.kernels, 1, path)
        entry.extent = Extent(Shard(), 0, len(code.data), zlib.crc32(code.data))
        entries.append(entry)
    return [Index(path, entries, [])]


def _no_pack(path: str) -> InputError:
    return InputError(
        "holds no pack, or only a damaged one",
        "if its kernels are in a shared library that it loads, name that library",
        path,
    )
