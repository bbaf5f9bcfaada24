"""The action `baseline`. It writes a script that puts the map's baseline in the source tree."""

from __future__ import annotations

import shlex

from .. import files
from ..errors import Reporter
from ..model import encode
from ..review import baseline, gate
from . import Params, gate_params

_SCRIPT = """#!/bin/sh
set -eu
cd "${{BUILD_WORKSPACE_DIRECTORY:?start this with bazel run}}"
file=./{file}
mkdir -p "${{file%/*}}"
trap 'rm -f "$file.$$"' EXIT
printf %s {text} >"$file.$$"
mv -f "$file.$$" "$file"
printf 'Wrote %s\\n' "${{file#./}}"
"""


def run(params: Params, outputs: files.Outputs, reporter: Reporter) -> None:
    made = gate.baseline_of(gate_params.read_map(params), gate_params.read_spec(params))
    text = baseline.dumps(made)
    script = _SCRIPT.format(file=shlex.quote(params.one("file")), text=shlex.quote(text))
    outputs.write(params.one("script"), encode(script))
