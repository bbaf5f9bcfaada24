"""Every rule, attribute and label of the release. The test writes machine.bzl and clang.sh."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load(
    "@rules_kernel_embed//rules:defs.bzl",
    "arch_condition",
    "embedded_hsa_library",
    "generated_kernels",
    "hsa_code_object",
    "kernel_map",
    "select_archs",
    "with_archs",
    "with_archs_binary",
)
load("@rules_kernel_embed//rules:toolchain.bzl", "amdgpu_toolchain", "kernel_embed_toolchain")
load("@rules_python//python:py_runtime.bzl", "py_runtime")
load(":machine.bzl", "CLANG", "PYTHON")
load(":rules.bzl", "folder", "report", "those_that_hold")

# Maps.

embedded_hsa_library(
    name = "amd",
    srcs = glob(["hsa/**/*.co"]),
    compression = "zstd",
    header = "sub/amd_kernels.h",
    namespace = "mine::amd",
)

cc_library(
    name = "between",
    deps = [":amd"],
)

kernel_map(
    name = "k",
    srcs = glob(["other/*"]),
    data_srcs = ["table.txt"],
    includes = ["."],
    info = ["info.json"],
    storage = "sidecar",
    deps = [":between"],
)

embedded_hsa_library(
    name = "aiter_kernels",
    srcs = glob(["hsa/**/*.co"]),
    aiter = True,
    defines = ["AITER_EMBEDDED_HSA_HEADER='\"released/aiter_kernels.h\"'"],
)

folder(
    name = "tree",
    srcs = glob(["extra/*"]),
)

embedded_hsa_library(
    name = "every_hsa_attribute",
    srcs = [":tree"],
    include = ["*.co"],
    aiter = False,
    alignment = 8192,
    allow_empty = False,
    compression = "zstd",
    info = ["scale.json"],
    linkstatic = True,
    prefix = "v2/",
    read_compressed = True,
    storage = "sidecar",
    strip_prefix = "tree",
    tags = ["released"],
    visibility = ["//visibility:public"],
)

kernel_map(
    name = "every_map_attribute",
    testonly = True,
    srcs = [":tree"],
    include = ["*.fatbin"],
    alignment = 256,
    compression = "none",
    header = "fat.h",
    linkstatic = True,
    namespace = "mine::fat",
    prefix = "v3/",
    read_compressed = True,
    storage = "embedded",
    strip_prefix = "tree",
)

embedded_hsa_library(
    name = "no_hsa",
    allow_empty = True,
)

kernel_map(
    name = "nothing",
    allow_empty = True,
)

filegroup(
    name = "manifests",
    testonly = True,
    srcs = [
        ":compiled.manifest",
        ":every_hsa_attribute.manifest",
        ":every_map_attribute.manifest",
        ":k.manifest",
        ":no_hsa.manifest",
        ":nothing.manifest",
    ],
)

folder(
    name = "installed",
    srcs = [":k.sidecars"],
)

# Programs.

cc_library(
    name = "print_map",
    srcs = ["print_map.cc"],
    hdrs = [
        "expect.h",
        "print_map.h",
    ],
    linkstatic = True,
    deps = ["@rules_kernel_embed//rules/runtime"],
)

cc_binary(
    name = "print_k",
    srcs = ["print_k.cc"],
    deps = [
        ":k",
        ":print_map",
    ],
)

cc_binary(
    name = "api",
    testonly = True,
    srcs = ["api.cc"],
    deps = [
        ":amd",
        ":every_map_attribute",
        ":k",
        ":print_map",
        "@rules_kernel_embed//rules/runtime:lazy",
        "@rules_kernel_embed//rules/runtime:sidecar",
        "@rules_kernel_embed//rules/runtime:zstd",
    ],
)

cc_binary(
    name = "aiter",
    srcs = [
        "aiter.cc",
        "expect.h",
    ],
    deps = [":aiter_kernels"],
)

cc_binary(
    name = "open_pack",
    srcs = ["open_pack.cc"],
    deps = [
        ":print_map",
        "@rules_kernel_embed//rules/runtime:pack",
    ],
)

# Against the system's HIP headers.
cc_library(
    name = "launch",
    srcs = ["launch.cc"],
    linkstatic = True,
    deps = [
        "@rules_kernel_embed//rules/runtime",
        "@rules_kernel_embed//rules/runtime:direct_read",
        "@rules_kernel_embed//rules/runtime:loaders",
    ],
)

# Providers.

report(
    name = "report",
    headers = [
        "released/k.h",
        "released/sub/amd_kernels.h",
    ],
    deps = [":k"],
)

filegroup(
    name = "report_source",
    srcs = [":report"],
    output_group = "source",
)

cc_binary(
    name = "by_accessor",
    srcs = [":report_source"],
    deps = [
        ":amd",
        ":k",
    ],
)

# Architectures.

with_archs_binary(
    name = "print_gfx950",
    archs = ["gfx950"],
    target = ":print_k",
)

with_archs(
    name = "k_gfx950",
    archs = ["gfx950"],
    target = ":k",
)

cc_binary(
    name = "print_library_gfx950",
    srcs = [
        "expect.h",
        "print_k.cc",
        "print_map.cc",
        "print_map.h",
    ],
    deps = [":k_gfx950"],
)

arch_condition(
    name = "gfx1300",
    arch = "new:gfx1300",
    visibility = ["//visibility:public"],
)

arch_condition(
    name = "only_gfx1300",
    arch = "new:gfx1300",
    only = True,
)

report(
    name = "conditions",
    notes = those_that_hold([
        "@rules_kernel_embed//rules/arch:gfx942",
        "@rules_kernel_embed//rules/arch:only_gfx942",
        "@rules_kernel_embed//rules/arch:sm_90a",
        "@rules_kernel_embed//rules/arch:compute_80",
        "@rules_kernel_embed//rules/arch:gfx90a_xnack-",
        ":gfx1300",
        ":only_gfx1300",
    ]) + select_archs(by_arch = {
        ("gfx942", "gfx950"): ["amd"],
        ":gfx1300": ["new"],
    }),
)

with_archs(
    name = "conditions_gfx942",
    archs = ["gfx942"],
    target = ":conditions",
)

with_archs(
    name = "conditions_gfx1300",
    archs = ["new:gfx1300"],
    target = ":conditions",
)

# Compiling.

hsa_code_object(
    name = "fill",
    srcs = ["fill.cl"],
    hdrs = ["width.h"],
    archs = [
        "gfx90a",
        "gfx950",
    ],
    copts = ["-DHEIGHT=2"],
)

generated_kernels(
    name = "tool",
    srcs = ["hsa/gfx942/add.co"],
    archs = ["gfx942"],
    args = [
        "{arch}",
        "{out}",
        "$(execpath hsa/gfx942/add.co)",
    ],
    env = {"ALIAS": "from_env"},
    tool = "tool.sh",
)

generated_kernels(
    name = "tool_defaults",
    srcs = ["hsa/gfx950/add.co"],
    archs = ["gfx950"],
    tool = "tool.sh",
)

kernel_map(
    name = "compiled",
    srcs = [
        ":fill",
        ":tool",
        ":tool_defaults",
    ],
    include = ["*.co"],
)

# Toolchains. Each compiler serves one device, and shows in the depth of the workgroup.

amdgpu_toolchain(
    name = "by_label",
    clang = "clang.sh",
    copts = [
        "-nogpulib",
        "-includereleased/depth.h",
    ],
    data = ["depth.h"],
)

amdgpu_toolchain(
    name = "by_path",
    clang_path = CLANG,
    copts = [
        "-nogpulib",
        "-DDEPTH=4",
    ],
    version = "22",
)

[
    (
        toolchain(
            name = name + "_toolchain",
            target_settings = ["@rules_kernel_embed//rules/arch:only_" + arch],
            toolchain = name,
            toolchain_type = "@rules_kernel_embed//rules:amdgpu_toolchain_type",
        ),
        with_archs(
            name = name + "_result",
            archs = [arch],
            target = ":compiled.manifest",
        ),
    )
    for name, arch in [
        ("by_label", "gfx950"),
        ("by_path", "gfx90a"),
    ]
]

py_runtime(
    name = "python",
    interpreter_path = PYTHON,
    python_version = "PY3",
)

kernel_embed_toolchain(
    name = "generator",
    python = ":python",
)

kernel_embed_toolchain(name = "default_generator")

toolchain(
    name = "generator_toolchain",
    toolchain = ":generator",
    toolchain_type = "@rules_kernel_embed//rules:toolchain_type",
)
