"""Checks every checksum of a pack, side-cars included, and that compressed blobs come back whole.

example:
  kernel-embed verify libmine.so
"""

from __future__ import annotations

import argparse

from ..codec import find_codec
from ..errors import Reporter
from . import opening
from .common import show

add_arguments = opening.add_arguments


def run(arguments: argparse.Namespace, reporter: Reporter) -> int:
    contents = opening.open_packs(arguments, reporter)
    contents.check(sidecars=True)
    entries = [entry for index in contents.indexes for entry in index.entries]
    compressed = [entry for entry in entries if entry.extent.codec]
    if compressed and not find_codec():
        reporter.warn(
            "checked compressed blobs only as stored; kernel-embed[zstd] also inflates them"
        )
        compressed = []
    for done, entry in enumerate(compressed):
        reporter.progress("decompressing", done, len(compressed))
        for _ in contents.pieces(entry):
            pass
    show(f"{arguments.file}: OK, {len(entries)} entries in {len(contents.indexes)} map(s)")
    return 0
