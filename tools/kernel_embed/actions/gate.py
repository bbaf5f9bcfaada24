"""The action `gate`. It writes the verdict as a script, which is all that the test then runs."""

from __future__ import annotations

import shlex

from .. import files
from ..errors import InputError, Reporter, printable
from ..merge import only_outermost
from ..pack.index_reader import read_index
from ..review import gate
from . import Params


def run(params: Params, outputs: files.Outputs, reporter: Reporter) -> None:
    indexes = [read_index(files.read(path)) for path in params.all("index")]
    spec = gate.GateSpec(
        devices=params.all("device"),
        names=params.all("name"),
        waivers=params.all("waiver"),
        key_prefix=params.one("key_prefix"),
        baseline=params.one("baseline"),
        update=params.one("update"),
        max_stored_bytes=params.one("max_stored_bytes"),
        archs=params.all("arch"),
    )
    try:
        report = gate.judge(only_outermost(indexes, params.one("map")), spec)
        text, passed = str(report), report.passed
    except InputError as error:
        text, passed = f"error: {error}", False
    script = f"#!/bin/sh\nprintf '%s\\n' {shlex.quote(printable(text))}\nexit {int(not passed)}\n"
    outputs.write(params.one("script"), script.encode())
