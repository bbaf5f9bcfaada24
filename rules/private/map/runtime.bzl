"""Brings the runtime to a map that has `compatible_with` or `restricted_to`.

Our libraries cannot name a user's environments. Bazel does not hold a private attribute's targets
to those, so this rule reaches the runtime through one.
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
