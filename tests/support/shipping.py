"""A shared library with side-cars in several Bazel packages, and the check of its installed copy."""

import sys

from tests.support import EXAMPLES, HSA, kernel_embed, read_files, run

MAPS = """
kernel_map(name = "by_arch", srcs = glob(["gfx*/*"]), storage = "sidecar", sidecar_per_arch = True)
kernel_map(name = "plain", srcs = ["add.spv"], storage = "sidecar", compression = "zstd")
"""
LIBRARY = """
kernel_map(name = "own", srcs = ["add.metal"], storage = "sidecar", deps = ["//{root}/maps:by_arch", "//{root}/maps:plain"])
cc_binary(name = "libops.so", srcs = ["ops.cc"], deps = [":own"], linkshared = True)
"""
SOURCE = """#include "{header}"
extern "C" int loaded() {{
  int count = 0;
  for (const auto& blob : own::kernels()) count += blob.data() != nullptr;
  return count;
}}
"""
ALL_FILES = 6


def add_to(workspace, root, rules):
    """`rules` go beside the library, in ROOT/ops."""
    maps = {**read_files(HSA), "add.spv": EXAMPLES / "multi_arch/add.spv"}
    workspace.package(f"{root}/maps", MAPS, maps)
    files = {
        "add.metal": EXAMPLES / "multi_arch/add.metal",
        "ops.cc": SOURCE.format(header=f"{root}/ops/own.h"),
    }
    workspace.package(f"{root}/ops", rules + LIBRARY.format(root=root), files)


def loaded(folder):
    """How many files the one libops.so under `folder` loads, in a process that Bazel did not start."""
    (library,) = folder.rglob("libops.so")
    script = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).loaded())"
    return int(run(sys.executable, "-c", script, library, cwd="/").stdout)


def passes_audit(path, devices):
    return kernel_embed("audit", path, f"--devices={devices}", status=None).returncode == 0
