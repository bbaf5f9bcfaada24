"""Bazel's door: `action_main.py COMMAND PARAM_FILE`.

Each command is a module here, with `run(params, outputs, reporter)`. A param file has one
`name=value` per line, and a name may repeat. Only rules/private writes them.
"""

from __future__ import annotations

import gc
import sys

from .. import files
from ..errors import FAILURES, Reporter
from ..model import decode


class Params:
    def __init__(self, path: str) -> None:
        self._values: dict[str, list[str]] = {}
        for line in decode(files.read(path)).split("\n"):
            name, _, value = line.partition("=")
            self._values.setdefault(name, []).append(value)

    def all(self, name: str) -> list[str]:
        return self._values.get(name, [])

    def one(self, name: str) -> str:
        return "".join(self.all(name))


def main() -> int:
    gc.disable()  # We make many objects and no cycles.
    _, command, param_file = sys.argv
    params = Params(param_file)
    reporter = Reporter(params.one("label"))
    try:
        with files.Outputs() as outputs:
            __import__(f"{__name__}.{command}", fromlist=["run"]).run(params, outputs, reporter)
    except FAILURES as failure:
        return reporter.fail(failure)
    return 0
