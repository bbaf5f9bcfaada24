"""A package that joins a map of each storage, for the tests of toolchains and caches."""

from tests.support import ADD_942, ADD_950, SCALE_942

FILES = {
    "gfx942/add.co": ADD_942,
    "gfx942/scale.co": SCALE_942,
    "gfx950/add.co": ADD_950,
    "table.bin": bytes(range(256)) * 40,
}
BUILD = """
embedded_hsa_library(name = "plain", srcs = ["gfx942/add.co"], aiter = True)
embedded_hsa_library(name = "small", srcs = ["gfx942/scale.co"], compression = "%s")
kernel_map(name = "beside", data_srcs = ["table.bin"], storage = "sidecar")
kernel_map(name = "all_maps", srcs = ["gfx950/add.co"], deps = [":plain", ":small", ":beside"])
probe("all_maps")
"""


def add_to(workspace, name, compression="zstd", more="", files=None):
    return workspace.package(name, BUILD % compression + more, {**FILES, **(files or {})})
