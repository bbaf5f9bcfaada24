"""Shows the keys, archs, formats and kernels in a kernel file, a pack, or a linked binary.

examples:
  kernel-embed inspect gemm.hsaco
  kernel-embed inspect libmine.so --device gfx942:sramecc+:xnack- --kernel gemm
  kernel-embed inspect libmine.so --json | jq '.size_by_arch'
"""

from __future__ import annotations

import argparse

from .. import arch, manifest, resolver
from ..errors import InputError, Reporter
from ..model import Entry, Index, Kernel
from . import opening
from .common import show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    opening.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print everything, as JSON")
    parser.add_argument(
        "--device", help="show what resolves on this device, and why the rest does not"
    )
    parser.add_argument("--kernel", metavar="NAME", help="with --device: only this kernel")
    parser.add_argument(
        "--key-prefix", default="", metavar="TEXT", help="with --device: as in resolve"
    )


def run(arguments: argparse.Namespace, reporter: Reporter) -> int:
    if (arguments.kernel or arguments.key_prefix) and not arguments.device:
        raise InputError("--kernel and --key-prefix narrow what --device shows", "give --device")
    indexes = opening.open_contents(arguments, reporter)
    resolved = _resolve(indexes, arguments, reporter) if arguments.device else {}
    if arguments.json:
        description = manifest.describe(indexes)
        if arguments.device:
            description["device"] = arguments.device
            description["resolved"] = [
                {"map": label, "name": name, "candidates": [_describe(c) for c in candidates]}
                for (label, name), candidates in resolved.items()
            ]
        print(manifest.dumps(description), end="")
    elif arguments.device:
        _show_resolved(resolved, arguments.device)
    else:
        _show_contents(indexes)
    return 0


def _resolve(
    indexes: list[Index], arguments: argparse.Namespace, reporter: Reporter
) -> dict[tuple[str, str], list[resolver.Candidate]]:
    """A program resolves within one map, so each outermost map is judged by itself."""
    try:
        exact = arch.canonical(arguments.device.lower())
        if sorted(exact.split(":")) != sorted(arguments.device.split(":")):
            reporter.warn(f"--device: taken as '{exact}', which is how a program must spell it")
            arguments.device = exact
    except InputError as error:
        reporter.warn(f"--device: {error.cause}")
    members = {id for index in indexes for id in index.members}
    resolved = {}
    for index in indexes:
        if index.id in members:
            continue
        maps = [index, *(other for other in indexes if other.id in index.members)]
        entries = [entry for _, entry in manifest.offered(maps)]
        for name, found in resolver.resolve_all(
            entries, arguments.device, arguments.key_prefix
        ).items():
            if arguments.kernel in (None, name):
                resolved[index.label, name] = found
    if arguments.kernel and not resolved:
        raise InputError(
            f"has no kernel '{arguments.kernel}'", "leave out --kernel to see all", arguments.file
        )
    return resolved


def _describe(candidate: resolver.Candidate) -> dict[str, str]:
    return {
        "key": candidate.entry.key,
        "target": candidate.kernel.target,
        "verdict": candidate.verdict,
    }


def _show_resolved(resolved: dict[tuple[str, str], list[resolver.Candidate]], device: str) -> None:
    shown, count = None, 0
    for (label, name), candidates in resolved.items():
        if label != shown:
            show(f"map {label}")
            shown = label
        chosen = [c.entry.key for c in candidates if c.verdict == resolver.CHOSEN]
        count += len(chosen)
        show(f"  {name} -> {chosen[0] if chosen else 'nothing'}")
        for entry, kernel, verdict in candidates:
            show(f"    {entry.key} ({kernel.target}): {verdict}")
    show(f"{count} of {len(resolved)} names resolve on {device}")


def _show_contents(indexes: list[Index]) -> None:
    for index in indexes:
        show(f"map {index.label}")
        for entry in index.entries:
            show(f"  {entry.key}  {entry.format}  {','.join(entry.archs) or '-'}  {_size(entry)}")
            for kernel in entry.kernels:
                show(f"    {_kernel(kernel, with_target=len(entry.archs) > 1)}")
    totals = manifest.size_by_arch([entry for index in indexes for entry in index.entries])
    width = max([len("(none)"), *map(len, totals)])
    show(f"\n{'arch':{width}} {'files':>7} {'bytes':>14} {'stored':>14}")
    for name, total in totals.items():
        show(
            f"{name or '(none)':{width}} {total['files']:7} {total['size']:14,} {total['stored_size']:14,}"
        )


def _size(entry: Entry) -> str:
    extent = entry.extent
    stored = f", {extent.stored_size:,} as zstd" if extent.codec else ""
    return f"{extent.size:,} bytes{stored}" + (
        f", in {extent.shard.file}" if extent.shard.file else ""
    )


def _kernel(kernel: Kernel, with_target: bool) -> str:
    facts = {
        "alias": ",".join(kernel.aliases),
        "target": with_target and kernel.target,
        "args": len(kernel.args),
        "vector_registers": kernel.vector_registers,
        "scalar_registers": kernel.scalar_registers,
        "shared_bytes": kernel.shared_bytes,
        "private_bytes": kernel.private_bytes,
    }
    return "  ".join([kernel.name, *(f"{name}={value}" for name, value in facts.items() if value)])
