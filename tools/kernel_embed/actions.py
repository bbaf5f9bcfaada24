"""The generator as Bazel runs it: `action_main.py COMMAND PARAM_FILE`.

A param file has one `name=value` per line, and a name may repeat. Only rules/private writes them.
"""

from __future__ import annotations

import gc
import sys

from . import files
from .errors import InputError, InputErrors, Reporter
from .model import decode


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


def _pack(params: Params, outputs: files.Outputs, reporter: Reporter) -> None:
    from . import packer
    from .pack.index_writer import write_index
    from .sources import Collector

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
        from .codec import HelperZstd

        options.codec = HelperZstd(helper)
    shard = outputs.open(params.one("shard"))
    listing = packer.pack(shard, collector, options, reporter)
    if options.sidecar:
        # Its own index makes a side-car a whole pack, which `kernel-embed inspect` can read.
        listing.label = params.one("label")
        shard.write(write_index(listing))
    outputs.write(params.one("listing"), write_index(listing, origins=True))


def _index(params: Params, outputs: files.Outputs, reporter: Reporter) -> None:
    from .joiner import join
    from .pack.index_reader import read_index
    from .pack.index_writer import write_index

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


def _manifest(params: Params, outputs: files.Outputs, reporter: Reporter) -> None:
    from . import manifest
    from .pack.index_reader import read_index

    indexes = [read_index(files.read(path)) for path in params.all("index")]
    outputs.write(params.one("manifest"), manifest.dumps(manifest.describe(indexes)).encode())


def _source(params: Params, outputs: files.Outputs, reporter: Reporter) -> None:
    from .emit import portable

    with open(params.one("part"), "rb") as part:
        portable.write(outputs.open(params.one("source")), params.one("symbol"), part)


def _compile(params: Params, outputs: files.Outputs, reporter: Reporter) -> None:
    from .amdgpu_compiler import compile_code_object

    copts = [f"-I{root}" for root in dict.fromkeys(params.all("root"))] + params.all("copt")
    code = compile_code_object(params.one("clang"), params.one("arch"), params.all("src"), copts)
    outputs.write(params.one("output"), code)


def _refuse(params: Params, outputs: files.Outputs, reporter: Reporter) -> None:
    """Reports what analysis found wrong. Starlark's fail() would bury it under a traceback."""
    raise InputErrors(list(map(InputError, params.all("cause"), params.all("fix"))))


_COMMANDS = {
    "compile": _compile,
    "index": _index,
    "manifest": _manifest,
    "pack": _pack,
    "refuse": _refuse,
    "source": _source,
}


def main() -> int:
    gc.disable()  # We make many objects and no cycles.
    _, command, param_file = sys.argv
    params = Params(param_file)
    reporter = Reporter(params.one("label"))
    try:
        with files.Outputs() as outputs:
            _COMMANDS[command](params, outputs, reporter)
    except (InputError, InputErrors, OSError) as failure:
        return reporter.fail(failure)
    return 0
