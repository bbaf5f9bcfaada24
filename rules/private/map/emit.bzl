"""What the C++ build needs around a pack. tools/kernel_embed/emit fills the same templates."""

load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("//rules/private/arch:flags.bzl", "FormInfo")
load("//rules/private/arch:tables.bzl", "ABI")
load("//rules/private/toolchains:generator.bzl", "run_generator")
load(":names.bzl", "identifier")

visibility("//rules/...")

PAGE = 4096

def _template(name):
    return attr.label(default = "//tools:kernel_embed/emit/templates/%s.tpl" % name, allow_single_file = True)

EMIT_ATTRS = {
    "_accessor_template": _template("map.cc"),
    # For --noincompatible_enable_cc_toolchain_resolution.
    "_cc_toolchain": attr.label(default = "@rules_cc//cc:current_cc_toolchain"),
    "_form": attr.label(default = "//rules:form", providers = [FormInfo]),
    "_header_template": _template("map.h"),
    "_incbin_template": _template("incbin.S"),
    "_wasm": attr.label_list(default = ["@platforms//cpu:wasm32", "@platforms//cpu:wasm64"]),
    "_windows": attr.label_list(default = ["@platforms//os:windows"]),
}

def _expand(ctx, template, output, values):
    substitutions = {
        "%{" + name + "}": str(int(value)) if type(value) == "bool" else str(value)
        for name, value in values.items()
    }
    ctx.actions.expand_template(template = template, output = output, substitutions = substitutions)
    return output

def _symbol(part):
    return part.basename.removesuffix("." + part.extension)

def emit_code(ctx, map, members, linked_shards):
    """Writes the header and the accessor, which depend on no kernel's bytes or name.

    Args:
      ctx: The context of a kernel_pack.
      map: Its MapInfo.
      members: The maps that it also offers, in its index's order.
      linked_shards: The shards that are linked in, in that order.

    Returns:
      The accessor's source file.
    """
    attrs = ctx.attr
    zstd, sidecar = attrs.compression == "zstd", attrs.storage == "sidecar"
    values = {
        "abi": ABI,
        "aiter": attrs.aiter,
        "c_function": attrs.c_function,
        "has_c_function": bool(attrs.c_function),
        "index": _symbol(map.index),
        "index_offset": 0,
        "is_macro": " || ".join(["defined(%s)" % part for part in map.namespace.split("::")]),
        "lazy": zstd or sidecar or attrs.alignment > PAGE,
        "members": " ".join(["X(%s, %s)" % (member.namespace, member.unique) for member in members]),
        "namespace": map.namespace,
        "shards": " ".join(["X(%s)" % _symbol(shard) for shard in linked_shards]),
        "sidecar": sidecar,
        "unique": map.unique,
        "zstd": zstd,
    }
    _expand(ctx, ctx.file._header_template, map.header, values)
    accessor = ctx.actions.declare_file(map.unique + ".cc", sibling = map.index)
    return _expand(ctx, ctx.file._accessor_template, accessor, values)

def emit_link_check(ctx, map):
    """A linker takes the first of two builds of a map, but refuses this symbol twice, and names it."""
    symbol = "one_binary_cannot_link_two_arch_lists_of_%s_%s" % (identifier(map.label.name), map.unique)
    ctx.actions.write(ctx.outputs.link_check, "extern const char %s = 0;\n" % symbol)

def _targets(ctx, constraints):
    return any([ctx.target_platform_has_constraint(each[platform_common.ConstraintValueInfo]) for each in constraints])

def _takes_incbin(ctx, toolchain):
    """`compiler` is free text that toolchains often leave vague, so it counts only where targets differ."""
    if toolchain.compiler in ("clang-cl", "emscripten", "msvc-cl") or _targets(ctx, ctx.attr._wasm):
        return False
    tool = toolchain.compiler_executable.rpartition("/")[2]
    is_like_gcc = [name for name in ("clang", "g++", "gcc", "llvm") if name in toolchain.compiler + tool]
    return not _targets(ctx, ctx.attr._windows) or (is_like_gcc and "clang-cl" not in tool)

def emit_parts(ctx, label, parts):
    """Makes each part of a pack linkable, under the symbol that its file is named for.

    Args:
      ctx: The context of a kernel_pack.
      label: The target that messages name.
      parts: The index and the shards.

    Returns:
      An object or a source file for each.
    """
    toolchain = find_cc_toolchain(ctx)
    form = ctx.attr._form[FormInfo].form
    if form == "source" or (form == "auto" and not _takes_incbin(ctx, toolchain)):
        return [_as_source(ctx, label, part) for part in parts]
    features = cc_common.configure_features(
        ctx = ctx,
        cc_toolchain = toolchain,
        requested_features = ctx.features,
        unsupported_features = ctx.disabled_features + ["layering_check", "module_maps", "per_object_debug_info", "thin_lto"],
    )
    return [_as_object(ctx, toolchain, features, part) for part in parts]

def _as_object(ctx, toolchain, features, part):
    assembly = _expand(
        ctx,
        ctx.file._incbin_template,
        ctx.actions.declare_file(_symbol(part) + ".S", sibling = part),
        {"alignment": max(ctx.attr.alignment, PAGE), "file": '"%s"' % part.basename, "symbol": _symbol(part)},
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
        # The assembler searches only -I. Bazel maps the path in `includes`, but features make that -isystem.
        includes = [part.dirname],
        user_compile_flags = ["-g0", "-I" + part.dirname],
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
