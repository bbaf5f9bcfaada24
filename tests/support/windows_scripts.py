"""The gate's tests, as they are built for a Windows machine that will run them."""

from tests.support import ADD_942

_BUILD = """
load("@rules_kernel_embed//rules:defs.bzl", "kernel_audit_test", "kernel_map_test")

platform(name = "windows", constraint_values = ["@platforms//os:windows", "@platforms//cpu:x86_64"])
kernel_map(name = "k", srcs = ["add.co"])
kernel_map_test(name = "passes", map = ":k", devices = ["gfx942"])
kernel_map_test(name = "fails", map = ":k", devices = ["gfx942"], names = ["%PATH% & <x>"])
kernel_map_test(name = "based", map = ":k", baseline = "base line.json")
kernel_audit_test(name = "audit", srcs = ["add.co"], devices = ["gfx942"],
                  exec_compatible_with = ["@platforms//os:linux"])
"""


def build(workspace):
    """Only the scripts are for that machine. With no remote execution, the generator still runs here."""
    workspace.package("batch", _BUILD, {"add.co": ADD_942, "base line.json": ""})
    targets = [f"//batch:{name}" for name in ("passes", "fails", "based.update", "audit")]
    # From Bazel 8 on, any cc_library asks for a C++ toolchain for a Windows execution platform.
    toolchain = "--extra_toolchains=@rules_kernel_embed//examples/cross:windows_x86_64_toolchain"
    workspace.build(*targets, "--extra_execution_platforms=//batch:windows", toolchain)
