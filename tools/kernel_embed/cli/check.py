"""Fails if a device is not served, a kernel broke with the baseline, or the map is over its budget.

examples:
  kernel-embed check libmine.so --devices gfx942,gfx950 --name 'fmha_*' --waive 'fmha_fp4*@gfx942'
  kernel-embed check libmine.so --baseline kernels.json --update
  kernel-embed check libmine.so --baseline kernels.json --max-stored-bytes 64MiB

Exit status: 0 if it passes, 1 if it fails, 2 for an error.
"""

from __future__ import annotations

import argparse
import os
import shlex

from .. import arch, files
from ..errors import InputError, Reporter
from ..merge import only_outermost
from ..review import baseline, gate
from . import opening
from .common import show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", help=opening.ANYTHING)
    add("--map", metavar="LABEL", help="which of the file's maps")
    for flag, metavar, meaning in (
        ("--devices", "LIST", "on each of these, every name must resolve"),
        ("--name", "PATTERN", "only the kernel names that match"),
        ("--waive", "NAME[@DEVICE]", "a known gap or tie; both are patterns"),
        ("--archs", "LIST", "what the map was built for, if not for everything"),
    ):
        add(flag, action="append", default=[], metavar=metavar, help=f"{meaning} (may repeat)")
    add("--key-prefix", default="", metavar="TEXT", help="with --devices: as in resolve")
    add("--baseline", default="", metavar="FILE", help="the kernels and arguments to keep")
    add("--update", action="store_true", help="write the baseline, in place of checking it")
    add("--max-stored-bytes", default="", metavar="SIZE", help="a budget, such as 800000 or 64MiB")
    parser.set_defaults(failure_status=2)


def run(arguments: argparse.Namespace, reporter: Reporter) -> int:
    path = arguments.baseline
    contents = opening.open_contents(arguments.file, arguments.map, reporter)
    indexes = only_outermost(contents.indexes, arguments.file)
    choice = ["--map", arguments.map] if arguments.map else []
    update = ["kernel-embed", "check", arguments.file, *choice, "--baseline", path, "--update"]
    spec = gate.GateSpec(
        devices=arch.parse_devices(" ".join(arguments.devices)),
        names=arguments.name,
        waivers=arguments.waive,
        key_prefix=arguments.key_prefix,
        baseline=path if os.path.exists(path) else "",
        update=path and shlex.join(update),
        max_stored_bytes=arguments.max_stored_bytes,
        archs=arch.parse_devices(" ".join(arguments.archs)),
    )
    if arguments.update:
        _check_update(spec, arguments.file)
        # Judged first, so that bad flags leave the baseline as it was.
        others = spec._replace(baseline="", update="")
        report = gate.judge(indexes, others) if any(others) else gate.Report()
        with files.Outputs() as outputs:
            outputs.write(path, baseline.dumps(gate.baseline_of(indexes)).encode())
        report.note(f"wrote {path}")
    else:
        report = gate.judge(indexes, spec)
    show(str(report))
    return int(not report.passed)


def _check_update(spec: gate.GateSpec, file: str) -> None:
    if not spec.update:
        raise InputError("--update writes the baseline", "name it with --baseline")
    if spec.archs:
        raise InputError("a baseline is of every arch", "update it from a build with no --archs")
    if spec.baseline and os.path.samefile(spec.baseline, file):
        raise InputError("is what is being checked", "name another file as the baseline", file)
    if spec.baseline and not baseline.may_replace(spec.baseline):
        fix = "name another file as the baseline, or delete this one"
        raise InputError("is no baseline, and --update would replace it", fix, spec.baseline)
