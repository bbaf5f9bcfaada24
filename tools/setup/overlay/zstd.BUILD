"""conda-forge's build of zstd, in place of the Central Registry's module. Host platform only."""

load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "zstd",
    srcs = ["libzstd.a"],
    hdrs = glob(["*.h"]),
    includes = ["."],
    linkopts = ["-pthread"],
    visibility = ["//visibility:public"],
)
