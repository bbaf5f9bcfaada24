"""Fails the link of a binary that has two builds of one map.

Without this check, a linker would take the first of the two accessors and ignore the other. So each map also
has a tiny object that is always linked. With two builds, that object's only symbol is defined twice, and the
symbol's name explains the problem in the linker's error.
"""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load(":names.bzl", "identifier")

visibility("//rules/...")

def link_check_symbol(map):
    return "one_binary_cannot_link_two_arch_lists_of_%s_%s" % (identifier(map.label.name), map.unique)

def compile_link_check(ctx, toolchain, features, map):
    """Compiles the link check's object, for the forms in which the generator does not write it.

    Args:
      ctx: The context of a kernel_pack.
      toolchain: The rule's C++ toolchain.
      features: That toolchain's feature configuration.
      map: The map's MapInfo.

    Returns:
      The object file.
    """
    source = ctx.actions.declare_file("link_check.cc", sibling = map.index)
    ctx.actions.write(source, """\
#if defined(__GNUC__) && !defined(_WIN32) && !defined(__CYGWIN__)
__attribute__((visibility("hidden")))
#endif
extern const char %s = 0;
""" % link_check_symbol(map))
    _, outputs = cc_common.compile(
        name = ctx.label.name,
        actions = ctx.actions,
        cc_toolchain = toolchain,
        feature_configuration = features,
        srcs = [source],
    )
    return (outputs.pic_objects or outputs.objects)[0]

def always_linked(ctx, toolchain, features, object):
    """The CcInfo that brings the object into every binary that depends on this target."""
    linking_context, _ = cc_common.create_linking_context_from_compilation_outputs(
        name = ctx.label.name,
        actions = ctx.actions,
        cc_toolchain = toolchain,
        feature_configuration = features,
        compilation_outputs = cc_common.create_compilation_outputs(objects = depset([object]), pic_objects = depset([object])),
        alwayslink = True,
        disallow_dynamic_library = True,
    )
    return CcInfo(linking_context = linking_context)
