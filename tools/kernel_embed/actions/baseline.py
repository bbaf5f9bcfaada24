"""The action `baseline`. It writes a script that puts the map's baseline in the source tree."""

from __future__ import annotations

import shlex

from .. import files
from ..errors import Reporter
from ..merge import only_outermost
from ..model import encode
from ..pack.index_reader import read_index
from ..review import baseline, gate
from . import Params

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
    indexes = [read_index(files.read(path)) for path in params.all("index")]
    text = baseline.dumps(gate.baseline_of(only_outermost(indexes, params.one("map"))))
    script = _SCRIPT.format(file=shlex.quote(params.one("file")), text=shlex.quote(text))
    outputs.write(params.one("script"), encode(script))
