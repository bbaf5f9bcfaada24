"""Shows which kernels were added, removed or changed between two builds.

example:
  kernel-embed diff old/libmine.so new/libmine.so

Exit status, as with diff: 0 if they hold the same, 1 if they differ, 2 for an error.
"""

from __future__ import annotations

import argparse
import json

from .. import manifest
from ..errors import Reporter
from ..model import Entry
from . import opening
from .common import show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", help="a kernel file, a pack or a binary")
    parser.add_argument("new", help="likewise")
    parser.add_argument("--map", metavar="LABEL", help="only this one of their maps")
    parser.add_argument("--json", action="store_true", help="print the differences as JSON")
    parser.set_defaults(failure_status=2)


def run(arguments: argparse.Namespace, reporter: Reporter) -> int:
    old, new = (_by_key(path, arguments.map, reporter) for path in (arguments.old, arguments.new))
    changes: dict[str, list[str]] = {"added": [], "removed": [], "changed": []}
    lines = []
    for key in sorted(old.keys() | new.keys()):
        before, after = old.get(key, []), new.get(key, [])
        if list(map(_identity, before)) == list(map(_identity, after)):
            continue
        verb = "changed" if before and after else "added" if after else "removed"
        changes[verb].append(key)
        was, now = ({k.name for entry in side for k in entry.kernels} for side in (before, after))
        names = [
            ("" if n in was & now else "+" if n in now else "-") + n for n in sorted(was | now)
        ]
        lines.append(f"{verb:8}{key}  {' '.join(names)}".rstrip())
    if arguments.json:
        print(json.dumps(changes, indent=2))
    else:
        show(
            "\n".join([*lines, ", ".join(f"{len(keys)} {verb}" for verb, keys in changes.items())])
        )
    return int(bool(lines))


def _by_key(path: str, label: str | None, reporter: Reporter) -> dict[str, list[Entry]]:
    """Separate maps of one binary can use one key."""
    indexes = opening.open_contents(
        argparse.Namespace(file=path, map=label, sidecar_dir=""), reporter
    )
    entries: dict[str, list[Entry]] = {}
    for _, entry in manifest.offered(indexes):
        entries.setdefault(entry.key, []).append(entry)
    return entries


def _identity(entry: Entry) -> object:
    return entry.extent.size, entry.extent.crc, list(map(manifest.describe_kernel, entry.kernels))
