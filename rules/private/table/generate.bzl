"""The rules behind kernel_table and aiter_configs. tables.bzl documents their attributes."""

load("//rules/private:aspect.bzl", "kernel_map_aspect")
load("//rules/private:providers.bzl", "KernelMapInfo")
load("//rules/private/arch:archs.bzl", "is_folder_wanted")
load("//rules/private/arch:flags.bzl", "ARCHS_ATTR", "listed_devices")
load("//rules/private/toolchains:generator.bzl", "GENERATOR", "display_label", "run_generator")

visibility("private")

def _path_in_repository(file):
    path = file.short_path
    return path.split("/", 2)[2] if path.startswith("../") else path

def _path_in_package(file):
    return _path_in_repository(file).removeprefix(file.owner.package + "/")

def _short_path(file):
    return file.short_path

def _package(label):
    return "%s//%s" % (label.workspace_name, label.package)

def _package_of(file):
    return _package(file.owner)

def _label(ctx):
    return ctx.label.same_package_label(ctx.attr.table_name)

def _maps(ctx):
    """Checks the attributes, and returns the map followed by the maps of its transitive deps."""
    target = ctx.attr.map
    offered = target[KernelMapInfo].maps.to_list() if KernelMapInfo in target else []
    own = [map for map in offered if map.label == target.label]
    problems = []
    if not own:
        problems.append("`map` is %s. Set it to a kernel_map or an embedded_hsa_library." % display_label(target.label))
    if not ctx.files.srcs:
        problems.append("`srcs` is empty. Check the glob.")
    if problems:
        fail("%s: %s" % (display_label(_label(ctx)), " ".join(problems)))
    return own + [map for map in offered if map.label != target.label]

def _generate(ctx, command, tables, maps, params, outputs):
    indexes = [map.index for map in maps]
    unused = ctx.actions.declare_file(ctx.attr.table_name + ".unused.txt")
    run_generator(
        ctx,
        command,
        _label(ctx),
        params | {
            "device": listed_devices(ctx),
            "header": ctx.outputs.header,
            "index": indexes,
            "index_package": [_package(map.label) for map in maps],
            "src": tables,
            "src_name": (tables, _path_in_package),
            "src_origin": (tables, _short_path),
            "src_package": (tables, _package_of),
            "unused": unused,
            "variant": ctx.attr.variants,
            "waiver": ctx.attr.waivers,
        },
        inputs = tables + indexes,
        outputs = [ctx.outputs.header, unused] + outputs,
        mnemonic = "KernelTable",
        progress_message = "Checking the rows of %s" % display_label(_label(ctx)),
    )
    return [
        DefaultInfo(files = depset(outputs)),
        # The validation output makes Bazel check the rows even if nothing includes the header.
        OutputGroupInfo(unused = depset([unused]), _validation = depset([unused])),
    ]

def _table_sources_impl(ctx):
    attrs, devices = ctx.attr, listed_devices(ctx)
    columns = ["%s=%s" % column for column in attrs.columns.items()]
    maps = _maps(ctx)
    tables = [
        file
        for file in depset(ctx.files.srcs).to_list()
        if is_folder_wanted(_path_in_package(file).rpartition("/")[0], devices)
    ]
    source = ctx.actions.declare_file(ctx.label.name + ".cc")
    params = {
        "column": columns,
        "file_column": attrs.file_column,
        "identity": attrs.module_name + str(_label(ctx)),
        "include": _path_in_repository(ctx.outputs.header),
        "map_include": _path_in_repository(maps[0].header),
        "name": attrs.table_name,
        "name_column": attrs.name_column,
        "namespace": attrs.namespace,
        "source": source,
    }
    return _generate(ctx, "table", tables, maps, params, [source])

def _aiter_header_impl(ctx):
    params = {"module": ctx.attr.module, "strict": ctx.attr.strict}
    return _generate(ctx, "aiter_configs", depset(ctx.files.srcs).to_list(), _maps(ctx), params, [])

_ATTRS = {
    "header": attr.output(),
    "map": attr.label(mandatory = True, aspects = [kernel_map_aspect]),
    "srcs": attr.label_list(allow_files = True),
    "table_name": attr.string(),
    "variants": attr.string_list(),
    "waivers": attr.string_list(),
} | ARCHS_ATTR

table_sources = rule(
    implementation = _table_sources_impl,
    attrs = _ATTRS | {
        "columns": attr.string_dict(),
        "file_column": attr.string(),
        "module_name": attr.string(),
        "name_column": attr.string(),
        "namespace": attr.string(),
    },
    toolchains = [GENERATOR],
)

aiter_header = rule(
    implementation = _aiter_header_impl,
    attrs = _ATTRS | {"module": attr.string(), "strict": attr.bool()},
    toolchains = [GENERATOR],
)
