"""Checks and packs some of a map's sources: into one shard, or into a folder of side-cars by arch."""

from __future__ import annotations

from .. import files
from ..build.collect import Collector
from ..build.pack import pack
from ..errors import Reporter
from . import Params, spec


def run(params: Params, outputs: files.Outputs, reporter: Reporter) -> None:
    map = spec.read(params)
    collector = Collector(map)
    for kind in ("src", "data"):
        for row in zip(params.all(f"{kind}_name"), params.all(kind), params.all(f"{kind}_origin")):
            collector.add(*row, is_data=kind == "data")

    def path_of(sidecar: str) -> str:
        out = params.one("shard")
        return f"{out}/{sidecar.rpartition('/')[2]}" if map.sidecar_per_arch else out

    listing = pack(map, collector, lambda sidecar: outputs.open(path_of(sidecar)), reporter)
    outputs.write(params.one("listing"), listing.dumps())
