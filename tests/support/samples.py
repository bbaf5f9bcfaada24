"""A small file of each format, as a function that makes it."""

import functools

from tests.support import DATA, EXAMPLES, compilers
from tests.support.metallib import metallib_double

# Those that say where they end, so that a linker or `cat` can join them.
DELIMITED = {
    "hsa": lambda: compilers.code_object("gfx942"),
    "bundle": lambda: compilers.bundle("gfx942"),
    "compressed_bundle": lambda: compilers.bundle("gfx942", flags=("--offload-compress",)),
    "cubin": (EXAMPLES / "cuda/saxpy.cubin").read_bytes,
    "fatbin": (EXAMPLES / "cuda/saxpy.fatbin").read_bytes,
    "tileir": (DATA / "newest/tile.tilebc").read_bytes,
    "spirv": compilers.spirv,
    "opencl": lambda: compilers.opencl("--target=spirv64", "-O2"),
    "metallib": functools.partial(metallib_double, "add", "blur", bitcode=b"code" * 64),
}
CONTAINERS = {
    "offload": functools.cache(lambda: compilers.offload_binary(compilers.code_object("gfx942"))),
    "vmfb": (DATA / "dsl/wave/dots.vmfb").read_bytes,
    "tvm": (DATA / "dsl/tvm/shift.metal.bin").read_bytes,
    "tvm_library": (DATA / "dsl/tvm/shift.so").read_bytes,
}
BINARY = {**DELIMITED, **CONTAINERS}
# Those that state no length.
UNSIZED = {
    "ptx": (EXAMPLES / "cuda/saxpy.ptx").read_bytes,
    "metal": (EXAMPLES / "multi_arch/add.metal").read_bytes,
    "mlir": (DATA / "dsl/flydsl/scale_gpu_module_to_binary.mlir").read_bytes,
    "ltoir": lambda: compilers.nvcc("-ltoir", "-gencode=arch=compute_80,code=lto_80"),
}
ALL = {**BINARY, **UNSIZED}
