# Added to rules_cc's cc/BUILD. Current releases have this target, and Debian's does not.
filegroup(
    name = "defs_bzl",
    srcs = [
        ":bzl_srcs",
        "//cc/common",
        "//cc/toolchains:toolchain_rules",
    ],
    visibility = ["//visibility:public"],
)
