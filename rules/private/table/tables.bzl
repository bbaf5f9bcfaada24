"""The kernel_table and aiter_configs macros."""

load("@rules_cc//cc:defs.bzl", "cc_library")
load("//rules/private:copts.bzl", "COPTS")
load(":generate.bzl", "aiter_header", "table_sources")

visibility("//rules/...")

# The common Bazel attributes that are also passed to the helper targets.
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
    """Turns CSV files into a `cc_library` of typed C++ rows, and checks each row against a map. See docs/guides/tables.md.

    The generated header declares `<namespace>::rows()`. The target `<name>.unused` lists the map's files that
    no row refers to.

    Args:
      name: The library's name.
      srcs: The CSV files. Files in arch folders that the arch flag does not want are left out.
      map: The `kernel_map` or `embedded_hsa_library` that contains the files that the rows refer to.
      name_column: The column that holds each row's kernel name.
      file_column: The column that holds the path of each row's kernel file, relative to the CSV file's
        folder. A table without this column is checked by kernel name alone.
      columns: A dict from a column's name to its type: `"int"`, `"float"` or `"string"`. A column listed here
        is always a member of `Row`, even if the arch flag leaves out every table that has it.
      variants: The names of subfolders, such as `MI300`, that each hold their own build of a row's file.
      waivers: Kernel files whose rows are known to be broken and are accepted anyway. Write each as the end
        of the file's path, such as `gfx942/add.co`.
      namespace: The C++ namespace of the generated code, which may be nested, as in `a::b`. The default is
        the target's name, converted to an identifier.
      header: The file name of the generated header. The default is `<name>.h`.
      **kwargs: Common attributes, and other attributes of `cc_library` such as `linkstatic`.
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
    """Generates a `cc_library` with AITER's header `asm_<module>_configs.hpp`, replacing AITER's script `hsa/codegen.py`.

    The header has the rows of the archs that the arch flag wants. The target `<name>.unused` lists the map's
    files that no row refers to.

    Args:
      name: The library's name.
      srcs: The module's CSV files for every arch, each under a folder `<arch>/<module>/`.
      map: The map to check the rows against. The generated library does not link this map.
      module: The name of the AITER module, such as `fmha_v3_bwd`.
      variants: The names of subfolders that each hold their own build of a row's file.
      waivers: Kernel files whose rows are known to be broken and are accepted anyway. Write each as the end
        of the file's path, such as `gfx942/add.co`.
      strict: Whether a broken row or an unnecessary waiver is an error instead of a warning.
      **kwargs: Common attributes, and other attributes of `cc_library`.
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
