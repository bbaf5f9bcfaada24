"""Writes each embedded file back out, under its key.

example:
  kernel-embed extract libmine.so --output-dir kernels
"""

from __future__ import annotations

import argparse
import os

from .. import files, manifest
from ..errors import InputError, InputErrors, Reporter
from . import opening
from .common import Progress, show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    opening.add_arguments(parser)
    parser.add_argument(
        "-o", "--output-dir", required=True, metavar="DIR", help="where the files go"
    )


def run(arguments: argparse.Namespace, reporter: Reporter) -> int:
    packs = opening.open_packs(arguments, reporter, sidecars=True)
    entries = [entry for _, entry in manifest.offered(packs.indexes)]
    root = os.path.realpath(arguments.output_dir)
    faults = _faults([entry.key for entry in entries], root)
    if faults:
        raise InputErrors([fault.in_file(arguments.file) for fault in faults])
    # In stored order, each dictionary is decompressed once.
    entries.sort(key=lambda entry: (entry.extent.shard.id, entry.extent.offset))
    with files.Outputs() as outputs, Progress("extracting") as progress:
        for done, entry in enumerate(entries):
            progress(done, len(entries))
            with outputs.open(os.path.join(root, entry.key)) as file:
                file.writelines(packs.pieces(entry))
    show(f"{arguments.output_dir}: {len(entries)} files")
    return 0


def _faults(keys: list[str], root: str) -> list[InputError]:
    faults, seen = [], set()
    folders = {key[:at] for key in keys for at in range(len(key)) if key[at] == "/"}
    for key in keys:
        if not _stays_within(key, root):
            cause = f"the key '{key}' does not name a file within the output folder"
            faults.append(
                InputError(cause, "embed it under a plain path, or use a folder with no links")
            )
        elif key in seen or key in folders:
            faults.append(
                InputError(f"two entries need the path '{key}'", "choose one map with --map")
            )
        seen.add(key)
    return faults


def _stays_within(key: str, root: str) -> bool:
    if "\0" in key or any(part in ("", ".", "..") for part in key.split("/")):
        return False
    # The folder may lead through a link that was there before. A link in the file's place is replaced.
    folder = os.path.realpath(os.path.dirname(os.path.join(root, key)))
    return os.path.join(folder, "").startswith(os.path.join(root, ""))
