"""Links a map's index."""

from __future__ import annotations

from .. import files
from ..build.link import link
from ..build.listing import Reader
from ..errors import Reporter
from . import Params, spec


def run(params: Params, outputs: files.Outputs, reporter: Reporter) -> None:
    members = []
    if params.all("member"):
        from ..pack.index_reader import read_index

        members = [read_index(files.read(path)) for path in params.all("member")]
    listings = list(map(Reader().loads, map(files.read, params.all("listing"))))
    _, index = link(spec.read(params), listings, members, reporter)
    outputs.write(params.one("index"), index)
