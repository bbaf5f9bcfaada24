"""Does what kernel_map does, for any build system.

It writes NAME.h and NAME.cc, the kernels in the chosen form, and NAME.index for use as a --dep.
Compile those against the runtime that `kernel-embed path runtime` names. docs/command.md has more.

examples:
  kernel-embed embed --name fmha --output-dir gen --include '*.co' hsa
  kernel-embed embed --name all --output-dir gen --dep gen/fmha.index --archs sm_90 gemm.cubin
"""

from __future__ import annotations

import argparse
import io
import os
import sys

from .. import arch, files, packer
from ..codec import required
from ..emit import cpp, depfile, elf_object, names, portable, quoted, template
from ..errors import InputError, Reporter
from ..joiner import join
from ..model import Index, encode
from ..pack import layout
from ..pack.index_writer import write_index
from ..sources import Collector
from .common import Progress, find_codec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

_SUFFIXES = (".h", ".cc", ".o", ".S", ".data.cc", ".pack", ".index", ".kpack")
_FORMS = ("object", "assembly", "source")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("srcs", nargs="*", metavar="SRC", help="kernel files, or folders of them")
    add("--name", required=True, help="names the outputs, and by default the namespace")
    add("--label", help="tells maps of one namespace apart in a process (default: the name)")
    add("--output-dir", default=".", metavar="DIR", help="where the outputs go")
    add("--srcs-from", metavar="FILE", help="more sources, one per line")
    repeated = [
        ("--data", "PATH", "plain data, embedded unread"),
        ("--info", "JSON", "states what a format does not"),
        ("--dep", "INDEX", "another map's NAME.index, whose entries this one also offers"),
        ("--include", "GLOB", "picks files from folders (default: all)"),
        ("--root", "DIR", "keys are paths within the nearest of these (default: .)"),
    ]
    for flag, metavar, text in repeated:
        add(flag, action="append", default=[], metavar=metavar, help=f"{text}; may repeat")
    add("--strip-prefix", default="", metavar="DIR", help="is taken off each key")
    add("--prefix", default="", metavar="TEXT", help="is put before each key")
    add("--namespace", help="C++ namespace; a::b is allowed")
    add("--header", metavar="PATH", help="within the output folder (default: NAME.h)")
    add("--archs", default="", metavar="LIST", help="keep only what these devices can run")
    add(
        "--alignment", type=int, metavar="BYTES", help="of each blob (default: 4096 for AMD, or 64)"
    )
    add("--allow-empty", action="store_true", help="accept a map with no entries")
    add("--aiter", action="store_true", help="also be AITER's embedded map")
    add("--compression", choices=("none", "zstd"), default="none")
    add("--storage", choices=("embedded", "sidecar"), default="embedded")
    add(
        "--form",
        choices=_FORMS,
        help="NAME.o, NAME.S or NAME.data.cc (default: the first that fits)",
    )
    add(
        "--cpu", choices=sorted(elf_object.CPUS), help="of the ELF object (default: this machine's)"
    )
    add("--depfile", metavar="PATH", help="write a Make rule that lists the inputs of NAME.cc")
    add("--manifest", metavar="PATH", help="write the map's contents as JSON")


def run(arguments: argparse.Namespace, reporter: Reporter) -> int:
    namespace = arguments.namespace or names.identifier(arguments.name)
    names.check_namespace(namespace)
    label = arguments.label or arguments.name
    unique = f"ke_{layout.content_id(encode(f'{namespace} {label}')):016x}"
    stem = os.path.join(arguments.output_dir, arguments.name)
    options = _options(arguments)
    collector = _collect(arguments)
    members = _members(arguments.dep)
    form, cpu = _form(arguments)
    symbol, alignment = f"{unique}_pack", max(options.alignment, layout.PAGE)

    with files.Outputs() as outputs, Progress("packing") as options.progress:
        if arguments.depfile:
            collector.inputs += filter(None, [*arguments.info, *arguments.dep, arguments.srcs_from])
            outputs.write(arguments.depfile, depfile.rule(f"{stem}.cc", collector.inputs))
        collector.inputs.clear()
        # The linked pack is the shard, unless that is a side-car, and then the index.
        linked = outputs.open(stem + (".o" if form == "object" else ".pack"))
        linked.seek(elf_object.PACK_OFFSET if form == "object" else 0)
        shard = outputs.open(f"{stem}.kpack") if options.sidecar else linked
        index = join(
            label,
            f"{namespace}::{unique}",
            [packer.pack(shard, collector, options, reporter)],
            list(members),
            arguments.info,
            arguments.allow_empty,
            narrowed=bool(options.devices),
        )
        index_bytes = write_index(index, list(members))
        for file in {shard, linked}:
            file.write(index_bytes)
        with outputs.open(f"{stem}.index") as file:
            file.writelines([index_bytes, *members.values()])

        if form == "object":
            elf_object.finish(linked, cpu, symbol, alignment)
        else:
            _wrap(outputs, form, stem, linked, symbol, alignment, index)
        lazy = options.compress or bool(options.sidecar) or alignment > layout.PAGE
        accessor = cpp.accessor(
            index, list(members), symbol, len(index_bytes), options.compress, lazy
        )
        outputs.write(f"{stem}.cc", accessor.encode())
        header = os.path.join(arguments.output_dir, arguments.header or f"{arguments.name}.h")
        outputs.write(header, cpp.header(index, arguments.aiter).encode(), keep_if_same=True)
        if arguments.manifest:
            from .. import manifest

            text = manifest.dumps(manifest.describe([index, *members]))
            outputs.write(arguments.manifest, text.encode())
    return 0


def _options(arguments: argparse.Namespace) -> packer.Options:
    options = packer.Options()
    if (alignment := arguments.alignment) is not None:
        if not 0 < alignment <= packer.MAX_ALIGNMENT or alignment & alignment - 1:
            raise InputError(
                f"--alignment is {alignment}", f"give a power of two up to {packer.MAX_ALIGNMENT}"
            )
        options.alignment = alignment
    options.amd_only = arguments.aiter
    options.compress = arguments.compression == "zstd"
    options.codec = required(find_codec()) if options.compress else find_codec()
    options.devices = tuple(arch.parse_devices(arguments.archs))
    if arguments.storage == "sidecar":
        options.sidecar = os.path.basename(arguments.name) + ".kpack"
    return options


def _collect(arguments: argparse.Namespace) -> Collector:
    srcs = arguments.srcs
    if arguments.srcs_from:
        from ..formats.text import lines

        srcs = srcs + lines(files.read(arguments.srcs_from))
    collector = Collector(arguments.strip_prefix, arguments.prefix, arguments.include)
    stem = os.path.join(arguments.output_dir, arguments.name)
    header = os.path.join(arguments.output_dir, arguments.header or "")
    own = [*(stem + suffix for suffix in _SUFFIXES), header, arguments.depfile, arguments.manifest]
    collector.left_out = {os.path.abspath(path) for path in own if path}
    roots = [os.path.join(os.path.abspath(root), "") for root in arguments.root or ["."]]
    roots.sort(key=len, reverse=True)
    for paths, is_data in ((srcs, False), (arguments.data, True)):
        for absolute, path in {os.path.abspath(path): path for path in paths}.items():
            root = next((r for r in roots if os.path.join(absolute, "").startswith(r)), None)
            if root is None:
                fix = "give --root a folder that holds it; its key is its path within that"
                collector.errors.append(InputError("lies outside the root folder", fix, path))
            else:
                collector.add(absolute[len(root) :].replace(os.sep, "/"), path, path, is_data)
    return collector


def _members(paths: list[str]) -> dict[Index, bytes]:
    """Every map that the deps offer, once, with its bytes. NAME.index holds a map's and its members'."""
    from ..pack.index_reader import read_index

    members: dict[str, tuple[Index, bytes]] = {}
    for path in paths:
        data = files.read(path)
        try:
            if not layout.starts_with_index(data):
                raise InputError("is no index", "give --dep the NAME.index of another map")
            while data:
                index, size = read_index(data), layout.parse_header(data[: layout.HEADER_SIZE])[1]
                if members.setdefault(index.namespace, (index, data[:size]))[0].id != index.id:
                    raise InputError(
                        f"holds another build of {index.label}", "build the deps again"
                    )
                data = data[size:]
        except InputError as error:
            raise error.in_file(path) from None
    return dict(members.values())


def _form(arguments: argparse.Namespace) -> tuple[str, str]:
    cpu = arguments.cpu or (os.uname().machine if sys.platform == "linux" else "")
    fitting = "object" if cpu in elf_object.CPUS else "source" if os.name == "nt" else "assembly"
    if arguments.form == "object" != fitting:
        raise InputError(
            "this machine takes no ELF object of ours", "give --cpu, or another --form"
        )
    return arguments.form or fitting, cpu


def _wrap(
    outputs: files.Outputs,
    form: str,
    stem: str,
    pack: BinaryIO,
    symbol: str,
    alignment: int,
    index: Index,
) -> None:
    if form == "source":
        pack.seek(0, io.SEEK_SET)
        portable.write(outputs.open(f"{stem}.data.cc"), symbol, pack)
        return
    path = quoted(os.fsencode(os.path.abspath(f"{stem}.pack")))
    text = template("incbin.S.tpl", symbol=symbol, alignment=str(alignment), file=path)
    # Build tools and compiler caches do not see through .incbin, so the text changes with the pack.
    outputs.write(f"{stem}.S", f"{text}\n  .set .L{index.id:016x}, 0\n".encode())
