"""The action `baseline`. It writes a script that puts the map's baseline in the source tree."""

from __future__ import annotations

import shlex

from .. import files
from ..errors import Reporter
from ..model import encode
from ..review import baseline, gate
from . import Params, gate_params

_SHELL = """#!/bin/sh
set -eu
exec <"$0.json"
cd "${{BUILD_WORKSPACE_DIRECTORY:?start this with bazel run}}"
file=./{file}
mkdir -p "${{file%/*}}"
trap 'rm -f "$file.$$"' EXIT
cat >"$file.$$"
mv -f "$file.$$" "$file"
printf 'Wrote %s{gaps}\\n' "${{file#./}}"
"""
_BATCH = """@echo off\r
if not defined BUILD_WORKSPACE_DIRECTORY (echo Start this with bazel run.& exit /b 1)\r
cd /d "%BUILD_WORKSPACE_DIRECTORY:/=\\%"\r
if errorlevel 1 exit /b 1\r
copy /b /y "%~f0.json" "{file}.new" >nul\r
if errorlevel 1 exit /b 1\r
move /y "{file}.new" "{file}" >nul\r
if errorlevel 1 exit /b 1\r
echo Wrote "{file}"{gaps}\r
"""


def run(params: Params, outputs: files.Outputs, reporter: Reporter) -> None:
    made = gate.baseline_of(gate_params.read_map(params), gate_params.read_spec(params))
    script, file = params.one("script"), params.one("file")
    count = made.gap_count
    gaps = f". The gate will now accept {count} missing or ambiguous kernel(s)." if count else ""
    if script.endswith(".bat"):
        text = _BATCH.format(file=file.replace("/", "\\").replace("%", "%%"), gaps=gaps)
    else:
        text = _SHELL.format(file=shlex.quote(file), gaps=gaps)
    outputs.write(script, encode(text))
    outputs.write(f"{script}.json", encode(baseline.dumps(made)))
