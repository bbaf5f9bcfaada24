"""A user's own rules, which read every field of the providers."""

load("@rules_kernel_embed//rules:providers.bzl", "ArchsInfo", "KernelMapInfo", "kernel_map_aspect")

def _copy_to_folder(ctx, name, files):
    out = ctx.actions.declare_directory(name)
    ctx.actions.run_shell(
        command = 'for file in "${@:2}"; do cp "$file" "$1"; done',
        arguments = [out.path] + [file.path for file in files],
        inputs = files,
        outputs = [out],
    )
    return out

def _folder_impl(ctx):
    return [DefaultInfo(files = depset([_copy_to_folder(ctx, ctx.label.name, ctx.files.srcs)]))]

folder = rule(implementation = _folder_impl, attrs = {"srcs": attr.label_list(allow_files = True)})

def _report_impl(ctx):
    infos = [dep[KernelMapInfo] for dep in ctx.attr.deps]
    maps = depset(transitive = [info.maps for info in infos]).to_list()
    sidecars = depset(transitive = [info.sidecars for info in infos]).to_list()
    facts = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(facts, json.encode({
        "devices": ctx.attr._archs[ArchsInfo].devices,
        "maps": [[map.label.name, map.namespace] for map in maps],
        "notes": ctx.attr.notes,
        "sidecars": [file.basename for file in sidecars],
    }))
    source = ctx.actions.declare_file(ctx.label.name + ".cc")
    ctx.actions.write(source, "%s\nint main() { return %s; }\n" % (
        "\n".join(['#include "%s"' % header for header in ctx.attr.headers]),
        " || ".join(["::%s::%s::kernels().empty()" % (map.namespace, map.unique) for map in maps]),
    ))
    indexes = _copy_to_folder(ctx, ctx.label.name + ".indexes", [map.index for map in maps])
    return [DefaultInfo(files = depset([facts, indexes, source])), OutputGroupInfo(source = [source])]

report = rule(
    implementation = _report_impl,
    attrs = {
        "deps": attr.label_list(aspects = [kernel_map_aspect]),
        "headers": attr.string_list(),
        "notes": attr.string_list(),
        "_archs": attr.label(default = "@rules_kernel_embed//rules:archs"),
    },
)

def those_that_hold(conditions):
    names = []
    for condition in conditions:
        names += select({condition: [condition.rpartition(":")[2]], "//conditions:default": []})
    return names
