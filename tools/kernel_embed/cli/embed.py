"""Does what kernel_map does, for any build system.

It writes NAME.h and NAME.cc, the kernels in the chosen form, and NAME.index for use as a --dep.
Compile those against the runtime that `kernel-embed path runtime` names. docs/command.md has more.

examples:
  kernel-embed embed --name fmha --output-dir gen --include '*.co' hsa
  kernel-embed embed --name all --output-dir gen --dep gen/fmha.index --archs sm_90 gemm.cubin
"""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable
from typing import BinaryIO

from .. import arch, files
from ..codec import find_codec, required
from ..documents import manifest
from ..emit import NOTICE, cpp, depfile, elf_arrays, elf_object, names, per_file, portable
from ..emit.cpus import CPUS
from ..errors import InputError, Reporter
from ..formats.text import lines
from ..pack import layout
from ..pipeline import index_file
from ..pipeline.collect import Collector
from ..pipeline.link import link
from ..pipeline.pack import pack
from ..pipeline.spec import ANY_ARCH, MapSpec
from . import common

_SUFFIXES = (".h", ".cc", ".o", ".S", ".data.cc", ".pack", ".index", ".kpack")
_MAX_LIST = 64 << 20
_FORMS = ("object", "assembly", "source")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("srcs", nargs="*", metavar="SRC", help="kernel files, or folders of them")
    add("--name", required=True, help="names the outputs, and by default the namespace")
    add("--label", help="tells maps of one namespace apart in a binary (default: the name)")
    add("--output-dir", default=".", metavar="DIR", help="where the outputs go")
    add("--srcs-from", metavar="FILE", help="more sources, one per line")
    repeated = [
        ("--data", "PATH", "plain data, embedded unread"),
        ("--info", "JSON", "states what a format does not"),
        ("--dep", "INDEX", "another map's NAME.index, whose entries this one also offers"),
        ("--include", "GLOB", "picks files from folders (default: all)"),
        ("--format", "GLOB=FORMAT", "states the format of the files whose keys match"),
        ("--root", "DIR", "keys are paths within the nearest of these (default: .)"),
    ]
    for flag, metavar, text in repeated:
        add(flag, action="append", default=[], metavar=metavar, help=f"{text}; may repeat")
    add("--strip-prefix", default="", metavar="DIR", help="is taken off each key")
    add("--prefix", default="", metavar="TEXT", help="is put before each key")
    add("--flatten", action="store_true", help="cut each key to the prefix and the file's own name")
    add("--namespace", help="C++ namespace; a::b is allowed")
    add("--function", default=names.FUNCTION, metavar="NAME", help="renames kernels()")
    template = "with {stem}, {name} or {key} for the file"
    add("--symbols", default="", metavar="TEMPLATE", help=f"an array for each file, {template}")
    add("--length-symbols", default="", metavar="TEMPLATE", help="default: the array's, and _len")
    add(
        "--length-type", default=per_file.DEFAULT_LENGTH_TYPE, metavar="TYPE", help="of the lengths"
    )
    add(
        "--accessors",
        action="store_const",
        const="{stem}",
        default="",
        help="a function for each file that returns its Blob",
    )
    add("--accessor-names", dest="accessors", metavar="TEMPLATE", help=f"those, named {template}")
    add("--c-function", default="", metavar="NAME", help="the header is C too, and declares this")
    add("--header", metavar="PATH", help="within the output folder (default: NAME.h)")
    add(
        "--alignment", type=int, metavar="BYTES", help="of each blob (default: 4096 for AMD, or 64)"
    )
    add("--allow-empty", action="store_true", help="accept a map with no entries")
    add("--strict", action="store_true", help="make each warning an error")
    add("--aiter", action="store_true", help="also be AITER's embedded map")
    common.add_packing_arguments(parser)
    add(
        "--read-compressed",
        action=argparse.BooleanOptionalAction,
        help="read within bundles and fatbins that zstd compressed (default: if zstd is installed)",
    )
    add("--storage", choices=("embedded", "sidecar"), default="embedded")
    add("--sidecar-per-arch", action="store_true", help="write NAME.<arch>.kpack, not NAME.kpack")
    add(
        "--form",
        choices=_FORMS,
        help="NAME.o, NAME.S or NAME.data.cc (default: the first that fits)",
    )
    add("--cpu", choices=sorted(CPUS), help="of the ELF object (default: this machine's)")
    add("--depfile", metavar="PATH", help="write a Make rule that lists the inputs of NAME.cc")
    add(
        "--stamp-only",
        metavar="PATH",
        help="embed nothing, and only write a file that changes whenever an input does",
    )
    add("--manifest", metavar="PATH", help="write the map's contents as JSON")


def run(arguments: argparse.Namespace, reporter: Reporter) -> int:
    namespace = arguments.namespace or names.identifier(arguments.name)
    form, cpu = _form(arguments)
    names.check(namespace, arguments.c_function, bool(cpu), arguments.function)
    spec = _spec(arguments, namespace)
    naming = per_file.Naming(
        arguments.symbols, arguments.length_symbols, arguments.length_type, arguments.accessors
    )
    per_file.check(naming, is_plain=not (spec.compress or spec.sidecar))
    is_stale_output = _stale_output_test(arguments)
    collector = _collect(arguments, spec, is_stale_output)
    if arguments.stamp_only:
        with files.Outputs(collector.inputs) as outputs:
            stamp = depfile.stamp([*collector.inputs, *arguments.info])
            outputs.write(arguments.stamp_only, stamp, keep_if_same=True)
        return 0
    deps = index_file.read(arguments.dep)
    deps.sort(key=lambda dep: (dep.index.label, dep.index.namespace))
    members = [dep.index for dep in deps]
    stem = os.path.join(arguments.output_dir, arguments.name)
    lists = [arguments.srcs_from] if arguments.srcs_from else []
    inputs = [*collector.inputs, *arguments.info, *arguments.dep, *lists]

    with files.Outputs(inputs) as outputs:
        # The linked pack is the shard, unless the bytes are in side-cars, and then the index.
        linked = outputs.open(stem + (".o" if form == "object" else ".pack"))
        folder = os.path.dirname(stem)

        def open_shard(sidecar: str) -> BinaryIO:
            return outputs.open(os.path.join(folder, sidecar)) if sidecar else linked

        symbol, object_cpu = cpp.pack_symbol(spec), cpu if form == "object" else ""

        def add_arrays(elf: elf_object.ElfObject) -> None:
            elf_arrays.write(elf, symbol, named, exported=True)

        with elf_object.pack_file(linked, object_cpu, symbol, spec.shard_alignment, add_arrays):
            listing = pack(spec, collector, open_shard, reporter, arguments.jobs)
            collector.sources.clear()  # Linking needs the most memory.
            index, index_bytes = link(spec, [listing], members, reporter)
            linked.write(index_bytes)
            others = (spec.accessor, arguments.function, arguments.c_function)
            named = per_file.PerFile(naming, index.entries, *others)
        built = index_file.BuiltMap(index, index_bytes, arguments.root)
        outputs.write(f"{stem}.index", index_file.dumps([built, *deps], f"{stem}.index"))

        code = cpp.MapCode(
            spec, index, members, arguments.aiter, arguments.c_function, arguments.function, named
        )
        if form == "assembly":
            outputs.write(f"{stem}.S", code.assembly(f"{stem}.pack").encode())
        elif form == "source":
            linked.seek(0)
            source = outputs.open(f"{stem}.data.cc")
            portable.write(source, symbol, linked)
            portable.write_arrays(source, named, linked)
        outputs.write(f"{stem}.cc", code.accessor().encode())
        outputs.write(_header_path(arguments), code.header().encode(), keep_if_same=True)
        if arguments.depfile:
            outputs.write(arguments.depfile, depfile.rule(f"{stem}.cc", inputs))
        if arguments.manifest:
            text = manifest.dumps(manifest.describe([index, *members]))
            outputs.write(arguments.manifest, text.encode())
        # What another form or storage left behind would still link, or be installed.
        for path in [*(stem + suffix for suffix in _SUFFIXES), *_sidecars_by_arch(stem)]:
            if os.path.isfile(path) and is_stale_output(path):
                outputs.remove(path)
    return 0


def _spec(arguments: argparse.Namespace, namespace: str) -> MapSpec:
    label, compress = arguments.label or arguments.name, arguments.compression == "zstd"
    codec = find_codec() if compress or arguments.read_compressed is not False else None
    return MapSpec(
        label=label,
        accessor=f"{namespace}::{names.unique_name(f'{namespace} {label}')}",
        strip_prefix=arguments.strip_prefix,
        prefix=arguments.prefix,
        flatten=arguments.flatten,
        include=arguments.include,
        stated_formats=dict(map(_stated_format, arguments.format)),
        info=arguments.info,
        archs=arch.parse_devices(arguments.archs),
        alignment=arguments.alignment,
        allow_empty=arguments.allow_empty,
        strict=arguments.strict,
        compress=compress,
        compression_level=arguments.compression_level,
        sidecar=os.path.basename(arguments.name) if arguments.storage == "sidecar" else "",
        sidecar_per_arch=arguments.sidecar_per_arch,
        codec=required(codec) if arguments.read_compressed else codec,
    )


def _stated_format(text: str) -> tuple[str, str]:
    glob, _, format = text.rpartition("=")
    if not glob:
        raise InputError(f"--format is '{text}'", "give GLOB=FORMAT, such as '*.h=metal'")
    return glob, format


def _header_path(arguments: argparse.Namespace) -> str:
    return os.path.join(arguments.output_dir, arguments.header or f"{arguments.name}.h")


def _read_list(path: str) -> bytes:
    if os.path.getsize(path) > _MAX_LIST:
        cause = f"is over the {_MAX_LIST >> 20} MiB that a list of sources may be"
        raise InputError(cause, "name the sources' folders instead", path)
    return files.read(path)


def _collect(
    arguments: argparse.Namespace, spec: MapSpec, is_stale_output: Callable[[str], bool]
) -> Collector:
    srcs = arguments.srcs
    if arguments.srcs_from:
        srcs = srcs + lines(_read_list(arguments.srcs_from))
    collector = Collector(spec, is_stale_output)
    roots = [os.path.join(os.path.abspath(root), "") for root in arguments.root or ["."]]
    roots.sort(key=len, reverse=True)
    for paths, is_data in ((srcs, False), (arguments.data, True)):
        for absolute, path in {os.path.abspath(path): path for path in paths}.items():
            folded = os.path.normcase(os.path.join(absolute, ""))
            root = next((r for r in roots if folded.startswith(os.path.normcase(r))), None)
            if root is None:
                fix = "give --root a folder that holds it; its key is its path within that"
                collector.errors.append(InputError("lies outside the root folder", fix, path))
            else:
                collector.add(absolute[len(root) :].replace(os.sep, "/"), path, path, is_data)
    return collector


def _stale_output_test(arguments: argparse.Namespace) -> Callable[[str], bool]:
    """A user's file at an output's path is a source like any other, and so is never replaced."""
    stem = os.path.abspath(os.path.join(arguments.output_dir, arguments.name))
    ours: tuple[bytes, ...] = (layout.MAGIC, NOTICE.encode())
    marks = dict.fromkeys([stem + suffix for suffix in _SUFFIXES] + _sidecars_by_arch(stem), ours)
    marks[os.path.abspath(_header_path(arguments))] = ours
    for path, mark in ((arguments.depfile, b".cc:"), (arguments.manifest, b'"manifest_version"')):
        if path:
            marks[os.path.abspath(path)] = (mark,)
    endings = tuple(map(os.path.basename, marks))

    def is_stale_output(path: str) -> bool:
        expected = marks.get(os.path.abspath(path), ()) if path.endswith(endings) else ()
        return any(mark in files.read_start(path, 2 * layout.PAGE) for mark in expected)

    return is_stale_output


def _sidecars_by_arch(stem: str) -> list[str]:
    """Those that are there now."""
    folder, name = os.path.split(os.path.abspath(stem))
    named = [file.rsplit(".", 2) for file in (os.listdir(folder) if os.path.isdir(folder) else ())]
    archs = [parts[1] for parts in named if parts[::2] == [name, "kpack"]]
    paths = [f"{stem}.{a}.kpack" for a in archs if a == ANY_ARCH or arch.Target(a).is_processor]
    files_only = filter(os.path.isfile, paths)
    return [
        path for path in files_only if files.read_start(path, len(layout.MAGIC)) == layout.MAGIC
    ]


def _form(arguments: argparse.Namespace) -> tuple[str, str]:
    cpu = arguments.cpu or (os.uname().machine if sys.platform == "linux" else "")
    fitting = "object" if cpu in CPUS else "source" if os.name == "nt" else "assembly"
    if arguments.form == "object" != fitting:
        raise InputError(
            "this machine takes no ELF object of ours", "give --cpu, or another --form"
        )
    return arguments.form or fitting, cpu
