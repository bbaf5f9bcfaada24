"""The action `gate`, which does the work of kernel_map_test."""

from __future__ import annotations

from .. import files
from ..errors import InputError, Reporter
from ..review import gate
from . import Params, gate_params, verdict


def run(params: Params, outputs: files.Outputs, reporter: Reporter) -> None:
    try:
        report = gate.judge(gate_params.read_map(params), gate_params.read_spec(params))
    except InputError as error:
        verdict.write_error(params, outputs, error)
    else:
        in_brief = report.in_brief(verdict.HOW_TO_SEE_ALL)
        verdict.write(params, outputs, report.in_full(), in_brief, report.passed)
