"""Reads what rules/private/gate/rules.bzl passes to the actions `gate` and `baseline`."""

from __future__ import annotations

from .. import files
from ..merge import only_outermost
from ..model import Index
from ..pack.index_reader import read_index
from ..review.spec import GateSpec
from . import Params


def read_map(params: Params) -> list[Index]:
    indexes = [read_index(files.read(path)) for path in params.all("index")]
    return only_outermost(indexes, params.one("map"))


def read_spec(params: Params) -> GateSpec:
    return GateSpec(
        devices=params.all("device"),
        names=params.all("name"),
        waivers=params.all("waiver"),
        key_prefix=params.one("key_prefix"),
        baseline=params.one("baseline"),
        update=params.one("update"),
        max_stored_bytes=params.one("max_stored_bytes"),
        archs=params.all("arch"),
        runtimes=params.all("runtime"),
        variants=params.all("variant"),
        by_key=bool(params.one("by_key")),
    )
