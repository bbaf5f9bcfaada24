"""Lets several cc_shared_library targets each link their own copy of a library."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

visibility("//rules/...")

# The runtime keeps all its state in the maps, so copies of it do no harm.
LINKABLE_MORE_THAN_ONCE = ["LINKABLE_MORE_THAN_ONCE"]

def _as_own_impl(ctx):
    info = ctx.attr.library[CcInfo]
    inputs = info.linking_context.linker_inputs.to_list()
    own = cc_common.create_linker_input(
        owner = ctx.label,
        libraries = depset([library for each in inputs for library in each.libraries]),
        user_link_flags = [flag for each in inputs for flag in each.user_link_flags],
        additional_inputs = depset([file for each in inputs for file in each.additional_inputs]),
    )
    linking_context = cc_common.create_linking_context(linker_inputs = depset([own]))
    return [CcInfo(compilation_context = info.compilation_context, linking_context = linking_context)]

as_own = rule(
    doc = "Presents another module's library as if this target had built it, so that this target's tags apply to it.",
    implementation = _as_own_impl,
    attrs = {"library": attr.label(providers = [CcInfo])},
    provides = [CcInfo],
)
