"""Links a map's index. For a known CPU it also writes the object that a program links.

That object holds the index and the accessor, and any shard that has no object of its own: the only
shard of a small map, which this action packs itself, or the shards of a compressed map.
"""

from __future__ import annotations

import shutil

from .. import files
from ..emit import accessor_object, elf_object, names
from ..emit.elf_object import ElfObject
from ..errors import Reporter
from ..model import Index
from ..pack import layout
from ..pack.index_reader import read_index
from ..pipeline.link import link
from ..pipeline.listing import Listing, loads
from ..pipeline.spec import MapSpec
from . import Params, spec
from .pack import pack_sources


def run(params: Params, outputs: files.Outputs, reporter: Reporter) -> None:
    map_spec, cpu = spec.read(params), params.one("cpu")
    names.check(map_spec.accessor.rpartition("::")[0], params.one("c_function"), is_linux=bool(cpu))
    members = [read_index(files.read(path)) for path in params.all("member")]
    listings = [loads(files.read(path)) for path in params.all("listing")]
    if cpu:
        index = _link_object(params, map_spec, listings, members, outputs, reporter)
        check = ElfObject(outputs.open(params.one("link_check")), cpu)
        check.define(params.one("link_check_symbol"), elf_object.CONSTANT, b"\0")
        check.finish()
    else:
        _, index = link(map_spec, listings, members, reporter)
    outputs.write(params.one("index"), index)


def _link_object(
    params: Params,
    map_spec: MapSpec,
    listings: list[Listing],
    members: list[Index],
    outputs: files.Outputs,
    reporter: Reporter,
) -> bytearray:
    """Returns the bytes of the index."""
    out, shards = outputs.open(params.one("object")), params.all("shard_symbol")
    elf = ElfObject(out, params.one("cpu"))
    if params.all("src") or params.all("data"):
        with elf.pack(shards[0], map_spec.shard_alignment):
            listings = [pack_sources(params, lambda _: out, reporter)]
    for symbol, path in zip(shards, params.all("bare_shard")):
        with elf.pack(symbol, map_spec.shard_alignment), open(path, "rb") as shard:
            shutil.copyfileobj(shard, out)
    _, index = link(map_spec, listings, members, reporter)
    with elf.pack(params.one("index_symbol"), layout.HEADER_SIZE):
        out.write(index)
    accessor = accessor_object.Accessor(
        namespace=map_spec.accessor,
        index_symbol=params.one("index_symbol"),
        shard_symbols=shards,
        members=[member.namespace for member in members],
        c_function=params.one("c_function"),
        sidecar=bool(map_spec.sidecar),
        zstd=map_spec.compress,
        lazy=map_spec.is_lazy,
        exported=not params.one("hidden"),
    )
    accessor_object.write(elf, accessor)
    elf.finish()
    return index
