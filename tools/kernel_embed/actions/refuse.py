"""The action `refuse`."""

from __future__ import annotations

from .. import files
from ..errors import InputError, InputErrors, Reporter
from . import Params


def run(params: Params, outputs: files.Outputs, reporter: Reporter) -> None:
    """Reports what analysis found wrong. Starlark's fail() would bury it under a traceback."""
    raise InputErrors(list(map(InputError, params.all("cause"), params.all("fix"))))
