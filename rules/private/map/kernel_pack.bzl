"""The rule behind both kinds of map. It makes all that their cc_library compiles and links."""

load("@rules_cc//cc:find_cc_toolchain.bzl", "use_cc_toolchain")
load("//rules/private:providers.bzl", "KernelMapInfo")
load("//rules/private/arch:flags.bzl", "ARCHS_ATTR", "listed_devices")
load("//rules/private/toolchains:generator.bzl", "GENERATOR", "display_label", "problem", "refuse", "run_generator")
load(":aspect.bzl", "kernel_map_aspect")
load(":emit.bzl", "EMIT_ATTRS", "PAGE", "emit_accessor", "emit_header", "emit_parts")
load(":names.bzl", "identifier", "namespace_problems", "unique_name")
load(":sources.bzl", "keyed_sources", "path_in_package", "shards")

visibility("//rules/...")

_MAX_ALIGNMENT = 1 << 21

# Stands for no `alignment`, so that 0 can be refused like any other bad value.
_NO_ALIGNMENT = -(1 << 31)

def _attribute_problems(ctx, devices):
    attrs, problems = ctx.attr, []
    if not (ctx.files.srcs or ctx.files.data_srcs or attrs.deps or attrs.allow_empty or devices):
        problems.append(problem("`srcs` is empty", "check the glob, or set allow_empty = True"))
    alignment = attrs.alignment
    if alignment != _NO_ALIGNMENT and (alignment < 1 or alignment > _MAX_ALIGNMENT or alignment & (alignment - 1)):
        problems.append(problem("`alignment` is %d" % alignment, "give a power of two up to %d" % _MAX_ALIGNMENT))
    for name, texts in (("prefix", [attrs.prefix]), ("strip_prefix", [attrs.strip_prefix]), ("include", attrs.include)):
        if [text for text in texts if "\n" in text]:
            problems.append(problem("`%s` has a line break" % name, "take it out"))
    for dep in attrs.deps:
        if KernelMapInfo not in dep or not dep[KernelMapInfo].maps:
            problems.append(problem(
                "`deps` has %s, which is no kernel map" % display_label(dep.label),
                "list only kernel_map and embedded_hsa_library targets; files go in srcs",
            ))
    return problems

def _short_path(file):
    return file.short_path

def _runfile(ctx, file):
    path = file.short_path
    return path[len("../"):] if path.startswith("../") else "%s/%s" % (ctx.workspace_name, path)

def _pack_shard(ctx, map, number, sources, devices):
    """Registers the action that checks and packs one shard. Nothing in it depends on the host CPU."""
    stem = "%s_%d" % (map.unique, number)
    sidecar = ctx.attr.storage == "sidecar"
    name = stem + ".shard"
    if sidecar:
        # Builds for different devices can share a folder or a runfiles tree.
        name = "%s.%s_%d.kpack" % (identifier(map.label.name)[:100], unique_name(map.unique + ",".join(devices)), number)
    shard = ctx.actions.declare_file(name, sibling = map.index)
    listing = ctx.actions.declare_file(stem + ".listing", sibling = map.index)
    zstd = ctx.executable.zstd if ctx.attr.compression == "zstd" or ctx.attr.read_compressed else None
    params = {
        "alignment": max(ctx.attr.alignment, 0),
        "amd_only": ctx.attr.amd_only,
        "compress": ctx.attr.compression == "zstd",
        "device": devices,
        "include": ctx.attr.include,
        "listing": listing,
        "prefix": ctx.attr.prefix,
        "shard": shard,
        "sidecar": sidecar and _runfile(ctx, shard),
        "strip_prefix": ctx.attr.strip_prefix,
        "zstd": zstd,
    }
    for kind in ("src", "data"):
        files = [file for _, file, is_data in sources if is_data == (kind == "data")]
        params |= {kind: files, kind + "_name": (files, path_in_package), kind + "_origin": (files, _short_path)}
    run_generator(
        ctx,
        "pack",
        map.label,
        params,
        inputs = [file for _, file, _ in sources],
        outputs = [shard, listing],
        tools = [zstd] if zstd else [],
        mnemonic = "KernelPack",
        progress_message = "Packing the kernels of %s (shard %d)" % (display_label(map.label), number),
    )
    return struct(shard = shard, listing = listing)

def _write_index(ctx, map, listings, members, devices):
    member_indexes = [member.index for member in members]
    run_generator(
        ctx,
        "index",
        map.label,
        {
            "allow_empty": ctx.attr.allow_empty,
            "index": map.index,
            "info": ctx.files.info,
            "listing": listings,
            "member": member_indexes,
            "namespace": "%s::%s" % (map.namespace, map.unique),
            "narrowed": bool(devices),
        },
        inputs = listings + member_indexes + ctx.files.info,
        outputs = [map.index],
        mnemonic = "KernelIndex",
        progress_message = "Indexing the kernels of %s" % display_label(map.label),
    )

def _write_manifest(ctx, map, members):
    manifest = ctx.actions.declare_file(map.label.name + ".manifest.json")
    indexes = [each.index for each in [map] + members]
    run_generator(
        ctx,
        "manifest",
        map.label,
        {"index": indexes, "manifest": manifest},
        inputs = indexes,
        outputs = [manifest],
        mnemonic = "KernelManifest",
        progress_message = "Writing %{output}",
    )
    return depset([manifest])

def _kernel_pack_impl(ctx):
    attrs, devices = ctx.attr, listed_devices(ctx)
    label = ctx.label.same_package_label(attrs.map_name)
    unique = unique_name(attrs.module_name + str(label))
    map = struct(
        label = label,
        namespace = attrs.namespace or identifier(label.name),
        unique = unique,
        index = ctx.actions.declare_file("%s/%s_index.index" % (ctx.label.name, unique)),
    )
    sources, problems = keyed_sources(ctx.files.srcs, ctx.files.data_srcs, attrs.strip_prefix, attrs.prefix, devices)
    problems = _attribute_problems(ctx, devices) + namespace_problems(map.namespace) + problems
    if problems:
        stand_in = ctx.actions.declare_file(unique + ".cc", sibling = map.index)
        refuse(ctx, label, problems, [map.index, stand_in, ctx.outputs.header])
        return [
            DefaultInfo(files = depset([stand_in])),
            KernelMapInfo(maps = depset([map]), sidecars = depset()),
            OutputGroupInfo(manifest = _write_manifest(ctx, map, []), sidecars = depset([stand_in])),
        ]

    offered = [dep[KernelMapInfo] for dep in attrs.deps]
    members = sorted(depset(transitive = [info.maps for info in offered]).to_list(), key = lambda m: m.unique)
    compress, sidecar = attrs.compression == "zstd", attrs.storage == "sidecar"
    packed = [_pack_shard(ctx, map, n, group, devices) for n, group in shards(sources, compress).items()]
    _write_index(ctx, map, [each.listing for each in packed], members, devices)

    shard_files = [each.shard for each in packed]
    linked = [] if sidecar else shard_files
    sidecars = depset(shard_files if sidecar else [], transitive = [info.sidecars for info in offered])
    emit_header(ctx, map, attrs.aiter, sidecar)
    lazy = compress or sidecar or attrs.alignment > PAGE
    accessor = emit_accessor(ctx, map, members, linked, sidecar, compress, lazy)
    parts = emit_parts(ctx, label, [map.index] + linked, attrs.alignment)
    return [
        DefaultInfo(files = depset([accessor] + parts)),
        KernelMapInfo(maps = depset([map], transitive = [info.maps for info in offered]), sidecars = sidecars),
        OutputGroupInfo(manifest = _write_manifest(ctx, map, members), parts = depset(parts), sidecars = sidecars),
    ]

# maps.bzl documents the attributes.
kernel_pack = rule(
    implementation = _kernel_pack_impl,
    attrs = {
        "aiter": attr.bool(),
        "alignment": attr.int(default = _NO_ALIGNMENT),
        "allow_empty": attr.bool(),
        "amd_only": attr.bool(),
        "compression": attr.string(values = ["none", "zstd"]),
        "data_srcs": attr.label_list(allow_files = True),
        "deps": attr.label_list(aspects = [kernel_map_aspect]),
        "header": attr.output(),
        "include": attr.string_list(),
        "info": attr.label_list(allow_files = True),
        "map_name": attr.string(),
        "module_name": attr.string(),
        "namespace": attr.string(),
        "prefix": attr.string(),
        "read_compressed": attr.bool(),
        "srcs": attr.label_list(allow_files = True),
        "storage": attr.string(values = ["embedded", "sidecar"]),
        "strip_prefix": attr.string(),
        "zstd": attr.label(executable = True, cfg = "exec"),
    } | ARCHS_ATTR | EMIT_ATTRS,
    fragments = ["cpp"],
    toolchains = [GENERATOR] + use_cc_toolchain(),
)
