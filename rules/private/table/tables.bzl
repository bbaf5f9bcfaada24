"""kernel_table and aiter_configs."""

load("@rules_cc//cc:defs.bzl", "cc_library")
load("//rules/private:copts.bzl", "COPTS")
load(":generate.bzl", "aiter_header", "table_sources")

visibility("//rules/...")

# Of Bazel's common attributes, those that the helper targets need too.
_SHARED = ("compatible_with", "restricted_to", "tags", "target_compatible_with", "testonly")
_EXECUTION = ("exec_compatible_with", "exec_properties")

def _helpers(generate, name, common, **attrs):
    shared = {key: common[key] for key in _SHARED if key in common}
    execution = {key: common[key] for key in _EXECUTION if key in common}
    manual = {"tags": depset(["manual"] + (common.get("tags") or [])).to_list()}
    generate(
        name = name + ".rows",
        table_name = name,
        visibility = ["//visibility:private"],
        **(attrs | shared | execution | manual)
    )
    native.filegroup(
        name = name + ".unused",
        srcs = [name + ".rows"],
        output_group = "unused",
        visibility = common.get("visibility"),
        **shared
    )

def kernel_table(
        name,
        srcs,
        map,
        name_column = "knl_name",
        file_column = "co_name",
        columns = {},
        variants = [],
        waivers = [],
        namespace = None,
        header = None,
        **kwargs):
    """A `cc_library` with the rows of CSV files, each checked against a map. See docs/tables.md.

    Its header declares `<namespace>::rows()`. `<name>.unused` lists the map's files that no row names.

    Args:
      name: The library's name.
      srcs: The tables. Those in arch folders that the arch flag does not want are left out.
      map: The `kernel_map` or `embedded_hsa_library` that offers the rows' files.
      name_column: The column with a kernel's name.
      file_column: The column with the path of its file, from the table's folder. A table without
        that column is checked by its kernels' names.
      columns: Maps a column to `"int"`, `"float"` or `"string"`. It then has that type, and is
        there whichever tables the arch flag leaves.
      variants: Folders, such as `MI300`, that each hold their own build of a row's file.
      waivers: Files whose rows are known to be broken, each as the end of its path.
      namespace: The C++ namespace; `a::b` is allowed. By default, the name as an identifier.
      header: The header's name. By default, `<name>.h`.
      **kwargs: Common attributes, and others of `cc_library` such as `linkstatic`.
    """
    header = header or name + ".h"
    _helpers(
        table_sources,
        name,
        kwargs,
        srcs = srcs,
        map = map,
        name_column = name_column,
        file_column = file_column,
        columns = columns,
        variants = variants,
        waivers = waivers,
        namespace = namespace,
        header = header,
        module_name = native.module_name(),
    )
    cc_library(
        name = name,
        srcs = [name + ".rows"],
        hdrs = [header],
        copts = COPTS + kwargs.pop("copts", []),
        deps = [map] + kwargs.pop("deps", []),
        **kwargs
    )

def aiter_configs(name, srcs, map, module, variants = ["MI300", "MI308"], waivers = [], strict = False, **kwargs):
    """A `cc_library` with `asm_<module>_configs.hpp`, in place of AITER's `hsa/codegen.py`.

    It has the rows that the arch flag wants. `<name>.unused` lists the map's files that none names.

    Args:
      name: The library's name.
      srcs: The module's tables for every arch, each under a folder `<arch>/<module>/`.
      map: The map to check the rows against. The library does not depend on it.
      module: The module's name, such as `fmha_v3_bwd`.
      variants: Folders that each hold their own build of a row's file.
      waivers: Files whose rows are known to be broken, each as the end of its path.
      strict: Whether a broken row, or a waiver that is not needed, is an error and no warning.
      **kwargs: Common attributes, and others of `cc_library`.
    """
    folder = name + ".include"
    header = "%s/asm_%s_configs.hpp" % (folder, module)
    _helpers(
        aiter_header,
        name,
        kwargs,
        srcs = srcs,
        map = map,
        module = module,
        variants = variants,
        waivers = waivers,
        strict = strict,
        header = header,
    )
    cc_library(name = name, hdrs = [header], includes = [folder] + kwargs.pop("includes", []), **kwargs)
