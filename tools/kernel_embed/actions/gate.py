"""The action `gate`. It writes the verdict as a script, which is all that the test then runs."""

from __future__ import annotations

import shlex

from .. import files
from ..errors import InputError, Reporter, printable
from ..review import gate
from . import Params, gate_params

# The script demangles, since an action's output must not depend on the programs that a machine has.
_SCRIPT = """#!/bin/sh
if [ "${{1-}}" = --all ]; then
  printf '%s\\n' {in_full}
elif {is_grouped} && demangler=$(command -v llvm-cxxfilt || command -v c++filt); then
  printf '%s\\n' {in_brief} | "$demangler" --no-strip-underscore
else
  printf '%s\\n' {in_brief}
fi
exit {status}
"""


def run(params: Params, outputs: files.Outputs, reporter: Reporter) -> None:
    try:
        report = gate.judge(gate_params.read_map(params), gate_params.read_spec(params))
        in_full, in_brief = report.in_full(), report.in_brief("add --test_arg=--all")
        passed = report.passed
    except InputError as error:
        in_full = in_brief = f"error: {error}"
        passed = False
    script = _SCRIPT.format(
        in_full=shlex.quote(printable(in_full)),
        in_brief=shlex.quote(printable(in_brief)),
        is_grouped="false" if in_brief == in_full else "true",
        status=int(not passed),
    )
    outputs.write(params.one("script"), script.encode())
