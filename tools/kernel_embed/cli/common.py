"""Flags and helpers that several subcommands share."""

from __future__ import annotations

import argparse
import os
import sys

from ..errors import printable
from ..pipeline.spec import DEFAULT_LEVEL, MAX_LEVEL


def add_packing_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--archs",
        default="",
        metavar="LIST",
        help="keep only the kernels that these devices can run, as in gfx942,sm_90 (default: keep all)",
    )
    add(
        "--compression",
        choices=("none", "zstd"),
        default="none",
        help="how to compress the kernels (default: none)",
    )
    levels = f"1 to {MAX_LEVEL} (default: {DEFAULT_LEVEL})"
    add("--compression-level", type=int, metavar="N", help=f"the zstd compression level, {levels}")
    add(
        "--jobs",
        type=int,
        default=os.cpu_count() or 1,
        metavar="N",
        help="the number of CPU cores to use, which does not affect the output (default: all)",
    )


def not_blank(text: str) -> str:
    """Rejects an empty value, so that an unset shell variable cannot turn a check off."""
    if not text.strip(" \t\n,;\"'"):
        raise argparse.ArgumentTypeError("the value is empty. Give one, or leave the flag out.")
    return text


def show(text: str) -> None:
    """Prints text that came from a file, whatever the terminal's encoding."""
    encoding = sys.stdout.encoding
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding))
