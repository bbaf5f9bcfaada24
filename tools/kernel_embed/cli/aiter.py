"""Writes a header that is AITER's embedded map, and the pack OUTPUT.pack that the header pulls in.

example:
  kernel-embed aiter --hsa-dir third_party/aiter/hsa --output build/aiter_embedded_hsa.h
"""

from __future__ import annotations

import argparse
import os

from .. import files, packer
from ..emit import standalone_aiter
from ..errors import InputError, InputErrors, Reporter
from ..joiner import join
from ..pack.index_writer import write_index
from ..sources import Collector
from .common import Progress, find_codec, show

_DEFAULT_SUBDIRS = ["gfx942/fmha_v3_bwd", "gfx950/fmha_v3_bwd"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--hsa-dir", required=True, metavar="DIR", help="AITER's hsa folder")
    parser.add_argument("--output", required=True, metavar="HEADER", help="the header to write")
    parser.add_argument(
        "--subdirs",
        nargs="+",
        default=_DEFAULT_SUBDIRS,
        metavar="SUBDIR",
        help=f"take the *.co directly in these (default: {' '.join(_DEFAULT_SUBDIRS)})",
    )
    parser.add_argument(
        "--strict", action="store_true", help="fail where a file or folder is skipped"
    )


def run(arguments: argparse.Namespace, reporter: Reporter) -> int:
    if not os.path.isdir(arguments.hsa_dir):
        fix = "check --hsa-dir, and that the AITER submodule is checked out"
        raise InputError("is no folder", fix, arguments.hsa_dir)
    collector = Collector("", "hsa/", [])
    skipped, found_any = _collect(arguments.hsa_dir, arguments.subdirs, collector)
    if arguments.strict:
        collector.errors += skipped
    else:
        for error in skipped:
            reporter.warn(f"{error.file}: {error.cause}; skipped")
    if not found_any:
        if collector.errors:
            raise InputErrors(collector.errors)
        reporter.warn(f"found no .co file, so {arguments.output} is not written")
        return 0

    options = packer.Options()
    options.amd_only = True
    options.codec = find_codec()
    pack_path = arguments.output + ".pack"
    with files.Outputs() as outputs, Progress("packing") as options.progress:
        pack = outputs.open(pack_path, keep_if_same=True)
        listing = packer.pack(pack, collector, options, reporter)
        index = join("aiter", "", [listing], [], [], allow_empty=True, narrowed=False)
        index_bytes = write_index(index)
        pack.write(index_bytes)
        header = standalone_aiter.header(index, index_bytes, pack_path)
        outputs.write(arguments.output, header.encode(), keep_if_same=True)
    show(f"{arguments.output}: {len(index.entries)} code objects")
    return 0


def _collect(root: str, subdirs: list[str], collector: Collector) -> tuple[list[InputError], bool]:
    """What PyTorch's script would pass over in silence, and whether there was any .co at all."""
    skipped, found_any = [], False
    for subdir in dict.fromkeys(os.path.relpath(os.path.join(root, s), root) for s in subdirs):
        folder = os.path.join(root, subdir)
        if not os.path.isdir(folder):
            skipped.append(InputError("is no folder", "correct --subdirs", folder))
            continue
        names = sorted(name for name in os.listdir(folder) if name.endswith(".co"))
        if not names:
            skipped.append(
                InputError("has no .co file directly in it", "correct --subdirs", folder)
            )
        for name in names:
            found_any = True
            path = os.path.join(folder, name)
            if os.path.isdir(path) or not os.path.getsize(path):
                skipped.append(InputError("is empty or no file", "restore it, or delete it", path))
            else:
                collector.add(os.path.normpath(f"{subdir}/{name}").replace(os.sep, "/"), path, path)
    return skipped, found_any
