"""Does what kernel_table does, for any build system.

It checks each row against a map that `embed` wrote, and writes NAME.h and NAME.cc. Compile and link
those with the map. docs/tables.md has more.

examples:
  kernel-embed table --name rows --map gen/fmha.index --output-dir gen hsa/*/fmha/*.csv
  kernel-embed table --name rows --map gen/fmha.index --variant MI300 hsa/rows.csv
"""

from __future__ import annotations

import argparse
import os
import sys

from .. import arch, files
from ..emit import depfile, names
from ..errors import InputError, Reporter
from ..model import KeyRule
from ..pipeline import index_file
from ..tables import cpp
from ..tables.catalog import Catalog, KeyedCatalog, list_unused
from ..tables.table_file import TableFile
from .common import show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("srcs", nargs="+", metavar="CSV", help="the tables, in the order of their rows")
    add("--name", required=True, help="names the outputs, and by default the namespace")
    add("--map", required=True, metavar="INDEX", help="the map's NAME.index")
    add("--map-header", metavar="PATH", help="as #include spells it (default: the map's NAME.h)")
    add("--label", help="tells tables of one namespace apart in a process (default: the name)")
    add("--output-dir", default=".", metavar="DIR", help="where the outputs go")
    add("--namespace", help="C++ namespace; a::b is allowed")
    add("--name-column", default="knl_name", metavar="NAME", help="(default: %(default)s)")
    add("--file-column", default="co_name", metavar="NAME", help="(default: %(default)s)")
    repeated = [
        ("--keys", "DIR[=PREFIX]", "overrides the map: a key is PREFIX and a path within DIR"),
        ("--column", "NAME=TYPE", "declares a column as int, float or string"),
        ("--variant", "FOLDER", "a folder that holds another build of a row's file"),
        ("--waive", "FILE", "accepts the broken rows whose file's path ends like this"),
    ]
    for flag, metavar, text in repeated:
        add(flag, action="append", default=[], metavar=metavar, help=f"{text}; may repeat")
    add("--archs", default="", metavar="LIST", help="the list that the map was made with")
    add("--list-unused", action="store_true", help="print the files that no row names")
    add("--depfile", metavar="PATH", help="write a Make rule that lists the inputs of NAME.cc")


def run(arguments: argparse.Namespace, reporter: Reporter) -> int:
    maps = index_file.read([arguments.map])
    indexes = [each.index for each in maps]
    catalog = Catalog.of(indexes)
    catalogs = tuple(KeyedCatalog(rule, catalog) for rule in _key_rules(arguments.keys, maps))
    paths = {files.relative(path or "."): path for path in arguments.srcs}
    stem = os.path.join(arguments.output_dir, arguments.name)
    map_stem = os.path.splitext(os.path.basename(arguments.map))[0]
    spec = cpp.TableSpec(
        label=arguments.label or arguments.name,
        namespace=arguments.namespace or names.identifier(arguments.name),
        header=os.path.basename(f"{stem}.h"),
        map_header=arguments.map_header or f"{map_stem}.h",
        map_namespace=indexes[0].namespace,
        name_column=arguments.name_column,
        file_column=arguments.file_column,
        columns=arguments.column,
        variants=arguments.variant,
        waivers=arguments.waive,
        devices=arch.parse_devices(arguments.archs),
    )
    if arguments.name == map_stem or spec.header == spec.map_header:
        raise InputError("the table's files would have the names of the map's", "change --name")
    sources = [TableFile(path, name, path, catalogs) for name, path in paths.items()]
    names.check(spec.namespace, is_linux=sys.platform == "linux")
    generated = cpp.generate(spec, sources, reporter)
    inputs = [arguments.map, *paths.values()]
    with files.Outputs(inputs) as outputs:
        outputs.write(f"{stem}.h", generated.header, keep_if_same=True)
        outputs.write(f"{stem}.cc", generated.source)
        if arguments.depfile:
            outputs.write(arguments.depfile, depfile.rule(f"{stem}.cc", inputs))
    if arguments.list_unused:
        show(list_unused(catalog.sizes, generated.used).rstrip())
    return 0


def _key_rules(stated: list[str], maps: list[index_file.BuiltMap]) -> list[KeyRule]:
    """The ways in which a file's path may have become its key, the likeliest first."""
    if stated:
        pairs = (text.rsplit("=", 1) if "=" in text else (text, "") for text in stated)
        return [
            KeyRule(root=files.relative(folder or "."), prefix=prefix) for folder, prefix in pairs
        ]
    rules = []
    for built in maps:
        # The nearest root makes a file's key.
        for root in sorted(map(os.path.abspath, built.roots or ["."]), key=len, reverse=True):
            rules.append(built.index.key_rule._replace(root=files.relative(root)))
    # The table may also lie in a tree of its own, where paths are keys.
    return [*rules, KeyRule()]
