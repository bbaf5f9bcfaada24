"""The rule behind both kinds of map. It makes all that their cc_library compiles and links."""

load("@rules_cc//cc:find_cc_toolchain.bzl", "use_cc_toolchain")
load("//rules/private:aspect.bzl", "kernel_map_aspect")
load("//rules/private:providers.bzl", "KernelMapInfo", "MapInfo")
load("//rules/private/arch:flags.bzl", "ARCHS_ATTR", "listed_devices")
load("//rules/private/toolchains:generator.bzl", "GENERATOR", "ZSTD_ATTR", "display_label")
load(":actions.bzl", "UNSET", "link", "pack", "take_sidecar", "write_manifest")
load(":emit.bzl", "EMIT_ATTRS", "emit_code", "emit_link_check", "emit_parts")
load(":names.bzl", "identifier", "name_fault", "unique_name")
load(":shards.bzl", "shards_by_hash", "shards_by_name")
load(":sidecars.bzl", "ANY", "group_names")
load(":sources.bzl", "wanted_sources")

visibility("//rules/...")

def _check_attributes(ctx, label, namespace, members):
    """Fails once, with all that analysis must know. The generator checks the rest, for the command too."""
    attrs, problems = ctx.attr, []
    for what, attribute, name, parts in (
        ("namespace", "namespace", namespace, namespace.split("::")),
        ("C function", "c_function", attrs.c_function, [attrs.c_function]),
    ):
        if name and name_fault(parts):
            problems.append(("the %s '%s' %s" % (what, name, name_fault(parts)), "choose another with `%s`" % attribute))
    if attrs.c_function == namespace.partition("::")[0]:
        problems.append(("the C function '%s' is the namespace too" % attrs.c_function, "choose another with `c_function`"))
    if attrs.c_function == "restrict" or attrs.c_function.startswith("kernel_embed_"):
        problems.append(("the C function '%s' has a name that C or the runtime has taken" % attrs.c_function, "choose another with `c_function`"))
    if attrs.sidecar_per_arch and attrs.storage != "sidecar":
        problems.append(("`sidecar_per_arch` is set, but the map is embedded", 'set storage = "sidecar"'))
    texts = [attrs.prefix, attrs.strip_prefix] + attrs.include + attrs.formats.keys() + attrs.formats.values()
    problems += [("%r has a line break" % text, "take it out") for text in texts if "\n" in text]
    problems += [
        (
            "`deps` has %s, which is no kernel map" % display_label(dep.label),
            "list only kernel_map and embedded_hsa_library targets; files go in srcs",
        )
        for dep in attrs.deps
        if KernelMapInfo not in dep or not dep[KernelMapInfo].maps
    ]
    problems += [
        ("`deps` has two builds of %s" % display_label(a.label), "use one with_archs, with all the archs")
        for a, b in zip(members, members[1:])
        if a.label == b.label
    ]
    if problems:
        fail("".join(["\n%s: error: %s\n  fix: %s" % (display_label(label), cause, fix) for cause, fix in problems]))

def _declare_shards(ctx, label, unique, sources, devices):
    """Maps each file that packing writes to its sources."""
    attrs, folder = ctx.attr, ctx.label.name

    # Builds for different devices can share a folder or a runfiles tree.
    build = unique_name(unique + ",".join(devices))
    if attrs.sidecar_per_arch:
        return {ctx.actions.declare_directory("%s/%s" % (folder, build)): sources}
    name = "%s_%%d.shard" % unique
    if attrs.storage == "sidecar":
        name = "%s.%s_%%d.kpack" % (identifier(label.name)[:100], build)
    divided = shards_by_name(sources) if attrs.compression == "zstd" else shards_by_hash(sources)
    return {ctx.actions.declare_file("%s/%s" % (folder, name % number)): group for number, group in divided.items()}

def _sidecar_groups(ctx, label, sidecars, devices):
    if not ctx.attr.sidecar_per_arch:
        return tuple([(ANY, file) for file in sidecars])
    groups = []
    for arch in group_names(devices):
        file = ctx.actions.declare_file("%s.%s.kpack" % (label.name, arch))
        take_sidecar(ctx, label, sidecars[0], file)
        groups.append((arch, file))
    return tuple(groups)

def _kernel_pack_impl(ctx):
    attrs, devices = ctx.attr, listed_devices(ctx)
    label = ctx.label.same_package_label(attrs.map_name)
    namespace, unique = attrs.namespace or identifier(label.name), unique_name(attrs.module_name + str(label))
    offered = [dep[KernelMapInfo] for dep in attrs.deps if KernelMapInfo in dep]
    members = depset(transitive = [info.maps for info in offered]).to_list()
    members = sorted(members, key = lambda member: display_label(member.label))
    _check_attributes(ctx, label, namespace, members)

    shards, listings = _declare_shards(ctx, label, unique, wanted_sources(ctx, devices), devices), []
    for shard, sources in shards.items():
        listings.append(ctx.actions.declare_file(shard.basename + ".listing", sibling = shard))
        pack(ctx, label, sources, devices, shard, listings[-1])
    linked, sidecars = ([], shards.keys()) if attrs.storage == "sidecar" else (shards.keys(), [])
    map = MapInfo(
        label = label,
        index = ctx.actions.declare_file("%s/%s_index.index" % (ctx.label.name, unique)),
        header = ctx.outputs.header,
        namespace = namespace,
        unique = unique,
        prefix = attrs.prefix,
        strip_prefix = attrs.strip_prefix,
        sidecar_groups = _sidecar_groups(ctx, label, sidecars, devices),
    )
    link(ctx, map, members, listings, devices)

    emit_link_check(ctx, map)
    parts = emit_parts(ctx, label, [map.index] + linked)
    return [
        DefaultInfo(files = depset([emit_code(ctx, map, members, linked)] + parts)),
        KernelMapInfo(
            maps = depset([map], transitive = [info.maps for info in offered]),
            sidecars = depset(sidecars, transitive = [info.sidecars for info in offered]),
        ),
        OutputGroupInfo(manifest = depset([write_manifest(ctx, map, members)]), parts = depset(parts)),
    ]

# maps.bzl documents the attributes.
kernel_pack = rule(
    implementation = _kernel_pack_impl,
    attrs = {
        "aiter": attr.bool(),
        "alignment": attr.int(default = UNSET),
        "allow_empty": attr.bool(),
        "amd_only": attr.bool(),
        "c_function": attr.string(),
        "compression": attr.string(values = ["none", "zstd"]),
        "compression_level": attr.int(default = UNSET),
        "data_srcs": attr.label_list(allow_files = True),
        "deps": attr.label_list(aspects = [kernel_map_aspect]),
        "formats": attr.string_dict(),
        "header": attr.output(),
        "include": attr.string_list(),
        "info": attr.label_list(allow_files = True),
        "link_check": attr.output(),
        "map_name": attr.string(),
        "module_name": attr.string(),
        "namespace": attr.string(),
        "prefix": attr.string(),
        "read_compressed": attr.bool(),
        "sidecar_per_arch": attr.bool(),
        "srcs": attr.label_list(allow_files = True),
        "storage": attr.string(values = ["embedded", "sidecar"]),
        "strip_prefix": attr.string(),
    } | ARCHS_ATTR | EMIT_ATTRS | ZSTD_ATTR,
    fragments = ["cpp"],
    toolchains = [GENERATOR] + use_cc_toolchain(),
)
