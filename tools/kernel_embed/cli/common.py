"""What the subcommands share."""

from __future__ import annotations

import argparse
import os
import sys

from ..errors import printable
from ..pipeline.spec import DEFAULT_LEVEL, MAX_LEVEL


def add_packing_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--archs", default="", metavar="LIST", help="keep only what these devices can run")
    add("--compression", choices=("none", "zstd"), default="none")
    levels = f"1 to {MAX_LEVEL} (default: {DEFAULT_LEVEL})"
    add("--compression-level", type=int, metavar="N", help=f"with zstd: {levels}")
    cores = min(os.cpu_count() or 1, 8)
    add("--jobs", type=int, default=cores, metavar="N", help="cores to use; the output is the same")


def not_blank(text: str) -> str:
    """An unset shell variable gives an empty value, which must not turn a check off."""
    if not text.strip(" \t\n,;\"'"):
        raise argparse.ArgumentTypeError("the value is empty. Give one, or leave the flag out.")
    return text


def show(text: str) -> None:
    """Prints text that came from a file, whatever the terminal's encoding."""
    encoding = sys.stdout.encoding
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding))
