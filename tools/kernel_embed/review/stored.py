"""The gate's check of a map's stored bytes. Bazel's gate has only the index, and skips this."""

from __future__ import annotations

import os

from ..errors import InputError, InputErrors
from ..model import Shard
from ..pack.finder import Packs
from .report import Finding, Report


def check(packs: Packs, devices: list[str], must_be_there: bool, report: Report) -> None:
    """With `must_be_there`, a side-car that the devices need fails the gate if it is missing."""
    if not packs.has_bytes():
        report.note("the file holds only an index, so the kernels' bytes were not checked")
        return
    sidecars = packs.needed_sidecars()
    errors: list[InputError] = []
    missing = []
    for shard in sidecars:
        if not packs.has_file_for(shard):
            missing.append(shard)
            continue
        try:
            packs.open_sidecar(shard)
        except InputError as error:
            errors.append(error)
    try:
        packs.check(sidecars=False)
    except InputErrors as damage:
        errors += damage.errors
    findings = [
        Finding(
            "a file is damaged, or from another build", error.file, f"{error.file}: {error.cause}"
        )
        for error in errors
    ]
    if must_be_there:
        names = [_name(shard) for shard in packs.needed_sidecars(devices) if shard in missing]
        findings += [Finding("a side-car is missing", n, f"{n} is missing") for n in names]
    if findings:
        fix = "copy or build those files again"
        report.add("bytes", f"{len(findings)} fault(s) in what is stored", findings, fix)
    if missing:
        report.note(
            f"{len(missing)} of {len(sidecars)} side-car(s) are missing, such as "
            f"{_name(missing[0])}, so only the index was judged; name their directory with --sidecar-dir"
        )


def _name(shard: Shard) -> str:
    return os.path.basename(shard.file)
