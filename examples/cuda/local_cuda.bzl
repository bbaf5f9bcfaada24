"""Provides the local CUDA toolkit's driver API as `:driver`. Without a toolkit, targets that use it are skipped."""

_FOUND = """\
cc_import(name = "stub", interface_library = "libcuda.so", system_provided = True)
cc_library(name = "driver", hdrs = glob(["*.h"]), includes = ["."], deps = [":stub"])
"""

_MISSING = 'cc_library(name = "driver", target_compatible_with = ["@platforms//:incompatible"])\n'

def _local_cuda_impl(rctx):
    root = rctx.path(rctx.getenv("CUDA_PATH") or "/usr/local/cuda")
    stubs = [root.get_child(lib, "stubs", "libcuda.so") for lib in ("lib64", "lib")]
    stubs = [stub for stub in stubs if stub.exists]
    if stubs:
        rctx.symlink(stubs[0], "libcuda.so")
        for header in ("cuda.h", "cufile.h"):
            if root.get_child("include", header).exists:
                rctx.symlink(root.get_child("include", header), header)
    rctx.file("BUILD.bazel", "\n".join([
        'load("@rules_cc//cc:defs.bzl", "cc_import", "cc_library")',
        'package(default_visibility = ["//visibility:public"])',
        _FOUND if stubs else _MISSING,
    ]))

local_cuda = repository_rule(implementation = _local_cuda_impl, local = True)
