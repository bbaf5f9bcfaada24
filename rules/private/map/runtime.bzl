"""Provides the runtime libraries to a map that sets `compatible_with` or `restricted_to`.

The runtime's targets cannot list the user's environments. Bazel does not check environments for the targets
of a private attribute, so this rule depends on the runtime through a private attribute.
"""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

visibility("private")

def runtime_labels(parts):
    return [Label("//rules/runtime:" + part) for part in parts]

def _any_environment_impl(ctx):
    return [cc_common.merge_cc_infos(direct_cc_infos = [library[CcInfo] for library in ctx.attr._libraries])]

runtime_for_any_environment = rule(
    implementation = _any_environment_impl,
    attrs = {
        "parts": attr.string_list(),
        "_libraries": attr.label_list(default = runtime_labels),
    },
    provides = [CcInfo],
)
