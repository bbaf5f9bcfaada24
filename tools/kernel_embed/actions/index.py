"""The action `index`."""

from __future__ import annotations

from .. import files
from ..errors import Reporter
from ..joiner import join
from ..pack.index_reader import read_index
from ..pack.index_writer import write_index
from . import Params


def run(params: Params, outputs: files.Outputs, reporter: Reporter) -> None:
    members = [read_index(files.read(path)) for path in params.all("member")]
    index = join(
        params.one("label"),
        params.one("namespace"),
        [read_index(files.read(path)) for path in params.all("listing")],
        members,
        params.all("info"),
        allow_empty=bool(params.one("allow_empty")),
        narrowed=bool(params.one("narrowed")),
    )
    outputs.write(params.one("index"), write_index(index, members))
