"""What the C++ build needs around a pack. tools/kernel_embed/emit fills the same templates."""

load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("//rules/private/arch:flags.bzl", "FormInfo")
load("//rules/private/toolchains:generator.bzl", "run_generator")

visibility("//rules/...")

PAGE = 4096

_COMPILERS_WITH_INCBIN = ("clang", "gcc", "llvm", "mingw-gcc", "msys-gcc")

def _template(name):
    return attr.label(default = "//tools:kernel_embed/emit/templates/%s.tpl" % name, allow_single_file = True)

EMIT_ATTRS = {
    "_accessor_template": _template("map.cc"),
    "_form": attr.label(default = "//rules:form", providers = [FormInfo]),
    "_header_template": _template("map.h"),
    "_incbin_template": _template("incbin.S"),
}

def _expand(ctx, template, output, **values):
    substitutions = {"%{" + name + "}": value for name, value in values.items()}
    ctx.actions.expand_template(template = template, output = output, substitutions = substitutions)
    return output

def emit_header(ctx, map, aiter, sidecar):
    """Writes the header, which depends on no kernel's bytes or name."""
    extras = ["aiter.h"] * int(aiter) + ["sidecar.h"] * int(sidecar)
    _expand(
        ctx,
        ctx.file._header_template,
        ctx.outputs.header,
        namespace = map.namespace,
        unique = map.unique,
        includes = "".join(['#include "kernel_embed/%s"  // IWYU pragma: export\n' % name for name in extras]),
        aiter = str(int(aiter)),
    )

def _symbol(part):
    return part.basename.removesuffix("." + part.extension)

def emit_accessor(ctx, map, members, linked_shards, sidecar, compress, lazy):
    """Writes the source file that defines kernels().

    Args:
      ctx: The rule context.
      map: This map, as in KernelMapInfo.
      members: The maps that it also offers, in its index's order.
      linked_shards: The shards that are linked in, in that order.
      sidecar: Whether the shards are side-cars.
      compress: Whether blobs may be compressed.
      lazy: Whether any blob may not be usable in place.

    Returns:
      The file.
    """
    function = "KERNEL_EMBED_API const ::kernel_embed::Map& kernels() noexcept;"
    return _expand(
        ctx,
        ctx.file._accessor_template,
        ctx.actions.declare_file(map.unique + ".cc", sibling = map.index),
        namespace = map.namespace,
        unique = map.unique,
        part_declarations = "\n".join([
            "KERNEL_EMBED_LOCAL extern const unsigned long long %s[];" % _symbol(part)
            for part in [map.index] + linked_shards
        ]),
        accessor_declarations = "\n".join([
            "namespace %s { inline namespace %s { %s } }" % (each.namespace, each.unique, function)
            for each in [map] + members
        ]),
        shard_cases = "\n".join([
            "  if (ordinal == %d) return %s;" % (ordinal, _symbol(shard))
            for ordinal, shard in enumerate(linked_shards)
        ]),
        member_cases = "\n".join([
            "  if (ordinal == %d) return &::%s::%s::kernels();" % (ordinal, member.namespace, member.unique)
            for ordinal, member in enumerate(members)
        ]),
        index = _symbol(map.index),
        shard = "sidecar_shard" if sidecar else "linked_shard",
        load_blob = "load_once" if lazy else "nullptr",
        decompress = "zstd_decompress" if compress else "nullptr",
    )

def emit_parts(ctx, label, parts, alignment):
    """Makes each part of a pack linkable, under the symbol that its file is named for.

    Args:
      ctx: The rule context.
      label: The target that messages name.
      parts: The index and the shards.
      alignment: The attribute.

    Returns:
      An object or a source file for each.
    """
    toolchain = find_cc_toolchain(ctx)
    form = ctx.attr._form[FormInfo].form
    if form == "source" or (form == "auto" and toolchain.compiler not in _COMPILERS_WITH_INCBIN):
        return [_as_source(ctx, label, part) for part in parts]
    features = cc_common.configure_features(
        ctx = ctx,
        cc_toolchain = toolchain,
        requested_features = ctx.features,
        unsupported_features = ctx.disabled_features + ["layering_check", "module_maps", "per_object_debug_info", "thin_lto"],
    )
    return [_as_object(ctx, toolchain, features, part, max(alignment, PAGE)) for part in parts]

def _as_object(ctx, toolchain, features, part, alignment):
    assembly = _expand(
        ctx,
        ctx.file._incbin_template,
        ctx.actions.declare_file(_symbol(part) + ".S", sibling = part),
        symbol = _symbol(part),
        alignment = str(alignment),
        file = '"%s"' % part.basename,
    )

    # One call per part, so that each object depends on its own part alone. As an additional input,
    # unlike as a header, the part is not pruned for being absent from the compiler's .d file.
    _, outputs = cc_common.compile(
        name = ctx.label.name,
        actions = ctx.actions,
        cc_toolchain = toolchain,
        feature_configuration = features,
        srcs = [assembly],
        additional_inputs = [part],
        includes = [part.dirname],
        user_compile_flags = ["-g0"],
    )
    return (outputs.pic_objects or outputs.objects)[0]

def _as_source(ctx, label, part):
    source = ctx.actions.declare_file(_symbol(part) + ".cc", sibling = part)
    run_generator(
        ctx,
        "source",
        label,
        {"part": part, "source": source, "symbol": _symbol(part)},
        inputs = [part],
        outputs = [source],
        mnemonic = "KernelSource",
        progress_message = "Writing %{output}",
    )
    return source
