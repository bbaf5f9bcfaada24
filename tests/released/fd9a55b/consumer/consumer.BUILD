"""Every rule, attribute and label that is new in the release. The test writes machine.bzl and clang.sh."""

load("@rules_cc//cc:defs.bzl", "cc_binary")
load("@rules_kernel_embed//rules:defs.bzl", "aiter_configs", "embedded_hsa_library", "hsa_code_object", "kernel_map", "kernel_map_test", "kernel_table", "with_archs")
load("@rules_kernel_embed//rules:toolchain.bzl", "kernel_embed_toolchain")
load("@rules_python//python:py_binary.bzl", "py_binary")
load(":machine.bzl", "PYTHON")
load(":rules.bzl", "folder", "own_compiler", "own_generator", "renamed_program", "report", "with_toolchains")

# Maps.

embedded_hsa_library(
    name = "amd",
    srcs = glob(["hsa/*/add.co"]),
    c_function = "released_amd",
    compression = "zstd",
    compression_level = 19,
    sidecar_per_arch = True,
    storage = "sidecar",
)

kernel_map(
    name = "k",
    srcs = glob(["other/*"]),
    c_function = "released_kernels",
    data_srcs = ["table.txt"],
    includes = ["."],
    info = ["info.json"],
    sidecar_per_arch = True,
    storage = "sidecar",
    deps = [":amd"],
)

embedded_hsa_library(
    name = "ops",
    srcs = glob(["hsa/*/ops/**/*.co"]),
    formats = {"*.co": "hsa"},
)

embedded_hsa_library(
    name = "renamed",
    srcs = glob(["hsa/*/ops/**/*.co"]),
    header = "v2.h",
    prefix = "v2/",
    strip_prefix = "hsa",
)

kernel_map(
    name = "joined",
    aiter = True,
    deps = [
        ":amd",
        ":ops",
    ],
)

kernel_map(
    name = "stated",
    srcs = ["macros.inc"],
    compression = "zstd",
    compression_level = 1,
    formats = {
        "macros.*": "metal",
        "*.inc": "ptx",
    },
    tags = ["manual"],
)

filegroup(
    name = "reports",
    srcs = [
        ":configs.unused",
        ":k.manifest",
        ":stated.manifest",
        ":tuned.unused",
    ],
)

# Side-cars by arch.

[
    (
        filegroup(
            name = group + "_files",
            srcs = [":k.sidecars"],
            output_group = group,
        ),
        folder(
            name = "group_" + group,
            srcs = [group + "_files"],
        ),
    )
    for group in [
        "any",
        "gfx90a",
        "gfx942",
        "gfx950",
        "sm_90",
    ]
]

folder(
    name = "installed",
    srcs = [":k.sidecars"],
)

with_archs(
    name = "sidecars_for_gfx950",
    archs = ["gfx950"],
    target = ":k.sidecars",
)

filegroup(
    name = "passed_on_files",
    srcs = [":sidecars_for_gfx950"],
    output_group = "gfx950",
)

folder(
    name = "passed_on",
    srcs = [":passed_on_files"],
)

report(
    name = "report",
    deps = [
        ":k",
        ":renamed",
    ],
)

# Tables.

kernel_table(
    name = "defaults",
    srcs = ["hsa/defaults.csv"],
    map = ":k",
)

kernel_table(
    name = "tuned",
    srcs = [
        "hsa/gfx942/tuned.v1.csv",
        "hsa/gfx950/tuned.csv",
    ],
    columns = {
        "dtype": "string",
        "in_no_table": "int",
        "waves": "float",
    },
    file_column = "file",
    header = "sub/tuned_rows.h",
    linkstatic = True,
    map = ":renamed",
    name_column = "symbol",
    namespace = "mine::tuned",
    variants = [
        "MI300",
        "MI308",
    ],
    visibility = ["//visibility:public"],
    waivers = ["gfx942/ops/gone.co"],
)

aiter_configs(
    name = "configs",
    srcs = glob(["hsa/*/ops/*.csv"]),
    map = ":joined",
    module = "ops",
    strict = True,
    tags = ["released"],
    variants = [
        "MI300",
        "MI308",
    ],
    waivers = ["gfx942/ops/gone.co"],
)

# Programs.

cc_binary(
    name = "api_c",
    srcs = ["api.c"],
    copts = [
        "-std=c99",
        "-pedantic-errors",
    ],
    deps = [":k"],
)

cc_binary(
    name = "libshared.so",
    linkshared = True,
    deps = [":k"],
)

cc_binary(
    name = "api",
    srcs = [
        "api.cc",
        "expect.h",
    ],
    includes = ["."],
    deps = [
        ":defaults",
        ":k",
        "@rules_kernel_embed//rules/runtime:sidecar",
    ],
)

cc_binary(
    name = "tables",
    srcs = [
        "expect.h",
        "tables.cc",
    ],
    local_defines = ["TUNED_HEADER='\"fd9a55b/sub/tuned_rows.h\"'"],
    deps = [":tuned"],
)

cc_binary(
    name = "aiter",
    srcs = [
        "aiter.cc",
        "expect.h",
    ],
    deps = [
        ":configs",
        ":joined",
    ],
)

py_binary(
    name = "lookups",
    srcs = ["lookups.py"],
    legacy_create_init = False,
    deps = ["@rules_kernel_embed//tools:kernel_embed"],
)

# Gates. The name of each says whether it passes.

kernel_map_test(
    name = "passes_with_every_attribute",
    size = "small",
    baseline = "baseline.json",
    devices = [
        "gfx942:sramecc+:xnack-",
        "gfx950",
        "gfx90a",
    ],
    key_prefix = "hsa/",
    map = ":k",
    max_stored_bytes = "1MiB",
    names = ["a?d*"],
    waivers = [
        "add@gfx90*",
        "stale",
    ],
)

kernel_map_test(
    name = "passes_for_a_program",
    map = ":api_c",
    max_stored_bytes = 800000,
)

kernel_map_test(
    name = "fails_for_a_device",
    devices = ["gfx90a"],
    map = ":amd",
)

kernel_map_test(
    name = "fails_for_the_budget",
    map = ":amd",
    max_stored_bytes = 100,
)

kernel_map_test(
    name = "fails_for_the_baseline",
    baseline = "baseline.json",
    map = ":amd",
)

kernel_map_test(
    name = "new_baseline",
    baseline = "new_baseline.json",
    map = ":k",
    tags = ["manual"],
)

# Toolchains. Each compiler shows in the depth of the workgroup.

hsa_code_object(
    name = "fill",
    srcs = ["fill.cl"],
    archs = ["gfx942"],
)

kernel_map(
    name = "compiled",
    srcs = [":fill"],
    compression = "zstd",
    tags = ["manual"],
)

folder(
    name = "by_local",
    srcs = [":compiled.manifest"],
)

renamed_program(
    name = "own_helper",
    program = "@rules_kernel_embed//tools:zstd_helper",
    tags = ["manual"],
)

own_generator(
    name = "generator",
    python = PYTHON,
    zstd_helper = ":own_helper",
)

own_compiler(
    name = "compiler",
    clang = "clang.sh",
)

kernel_embed_toolchain(
    name = "ours_with_own_helper",
    zstd_helper = ":own_helper",
)

toolchain(
    name = "generator_toolchain",
    toolchain = ":generator",
    toolchain_type = "@rules_kernel_embed//rules:toolchain_type",
)

toolchain(
    name = "compiler_toolchain",
    toolchain = ":compiler",
    toolchain_type = "@rules_kernel_embed//rules:amdgpu_toolchain_type",
)

with_toolchains(
    name = "by_own",
    srcs = [":compiled.manifest"],
    extra_toolchains = [
        "//fd9a55b:compiler_toolchain",
        "//fd9a55b:generator_toolchain",
    ],
)
