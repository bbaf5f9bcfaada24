"""The action `pack`."""

from __future__ import annotations

from .. import files, packer
from ..errors import Reporter
from ..pack.index_writer import write_index
from ..sources import Collector
from . import Params


def run(params: Params, outputs: files.Outputs, reporter: Reporter) -> None:
    collector = Collector(params.one("strip_prefix"), params.one("prefix"), params.all("include"))
    for kind in ("src", "data"):
        for row in zip(params.all(f"{kind}_name"), params.all(kind), params.all(f"{kind}_origin")):
            collector.add(*row, is_data=kind == "data")
    options = packer.Options()
    options.alignment = int(params.one("alignment"))
    options.amd_only = bool(params.one("amd_only"))
    options.compress = bool(params.one("compress"))
    options.devices = tuple(params.all("device"))
    options.has_siblings = True
    options.sidecar = params.one("sidecar")
    if helper := params.one("zstd"):
        from ..codec import HelperZstd

        options.codec = HelperZstd(helper)
    shard = outputs.open(params.one("shard"))
    listing = packer.pack(shard, collector, options, reporter)
    if options.sidecar:
        # Its own index makes a side-car a whole pack, which `kernel-embed inspect` can read.
        listing.label = params.one("label")
        shard.write(write_index(listing))
    outputs.write(params.one("listing"), write_index(listing, origins=True))
