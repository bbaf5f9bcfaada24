"""Checks every checksum of a pack, side-cars included, and that compressed blobs come back whole.

example:
  kernel-embed verify libmine.so
"""

from __future__ import annotations

import argparse

from ..errors import Reporter
from . import opening
from .common import Progress, find_codec, show

add_arguments = opening.add_arguments


def run(arguments: argparse.Namespace, reporter: Reporter) -> int:
    packs = opening.open_packs(arguments, reporter, sidecars=True)
    entries = [entry for index in packs.indexes for entry in index.entries]
    compressed = [entry for entry in entries if entry.extent.codec]
    compressed.sort(key=lambda entry: (entry.extent.shard.id, entry.extent.offset))
    if compressed and not find_codec():
        reporter.warn(
            "checked compressed blobs only as stored; kernel-embed[zstd] also inflates them"
        )
        compressed = []
    with Progress("decompressing") as progress:
        for done, entry in enumerate(compressed):
            progress(done, len(compressed))
            packs.read(entry)
    show(f"{arguments.file}: OK, {len(entries)} entries in {len(packs.indexes)} map(s)")
    return 0
