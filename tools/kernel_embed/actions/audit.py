"""The action `audit`, which does the work of kernel_audit_test."""

from __future__ import annotations

import os
from contextlib import closing

from .. import files
from ..audit import run as auditing
from ..audit import show
from ..codec import HelperZstd
from ..errors import InputError, Reporter
from . import Params, verdict


def run(params: Params, outputs: files.Outputs, reporter: Reporter) -> None:
    in_runfiles = [p if os.path.isdir(p) else os.path.dirname(p) for p in params.all("sidecar")]
    spec = auditing.AuditSpec(
        paths=params.all("src"),
        devices=params.all("device"),
        runtimes=params.all("runtime"),
        waivers=params.all("waiver"),
        include=params.all("include"),
        sidecar_dirs=[*params.all("sidecar_dir"), *dict.fromkeys(in_runfiles)],
        older=params.all("against"),
        archs=params.all("arch"),
    )
    try:
        if not (spec.devices or spec.runtimes or spec.older):
            raise InputError("there is nothing to check", "set `devices`, `runtimes` or `against`")
        with closing(HelperZstd(params.one("zstd"))) as helper:
            audit = auditing.run(spec, helper, reporter)
    except InputError as error:
        verdict.write_error(params, outputs, error)
    else:
        in_brief = show.as_text(audit, verdict.HOW_TO_SEE_ALL)
        verdict.write(params, outputs, show.as_text(audit, ""), in_brief, audit.report.passed)
