"""Provides this machine's Vulkan loader as `:loader`. Without a loader, targets that use it are skipped."""

_FOUND = """\
cc_library(name = "loader", hdrs = glob(["include/**"]), includes = ["include"], linkopts = %r)
"""

_MISSING = 'cc_library(name = "loader", target_compatible_with = ["@platforms//:incompatible"])\n'

def _local_vulkan_impl(rctx):
    root = rctx.path(rctx.getenv("VULKAN_SDK") or "/usr")
    found = root.get_child("include", "vulkan", "vulkan.h").exists
    for folder in ("vulkan", "vk_video"):
        if root.get_child("include", folder).exists:
            rctx.symlink(root.get_child("include", folder), "include/" + folder)
    rctx.file("BUILD.bazel", "\n".join([
        'load("@rules_cc//cc:defs.bzl", "cc_library")',
        'package(default_visibility = ["//visibility:public"])',
        _FOUND % ["-L%s/lib" % root, "-lvulkan"] if found else _MISSING,
    ]))

local_vulkan = repository_rule(implementation = _local_vulkan_impl, local = True)
