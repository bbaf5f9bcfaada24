"""Kernels from real compilers. Each is built once per test run."""

import functools
import tempfile
from pathlib import Path

from tests.support import DATA, cuda_path, run

HIP = ["-x", "hip", "-O2", "-nogpuinc", "-nogpulib", "--cuda-device-only", "-fuse-cuid=none"]


def cuda_tool(name):
    """nvcc finds its headers only from its real path."""
    return (cuda_path() / "bin" / name).resolve()


def output_of(*command):
    with tempfile.TemporaryDirectory() as folder:
        run(*command, "-o", f"{folder}/out")
        return Path(folder, "out").read_bytes()


@functools.cache
def code_object(target, version=6):
    flags = [
        f"--offload-arch={target}",
        f"-mcode-object-version={version}",
        "--no-gpu-bundle-output",
    ]
    return output_of("clang-22", *HIP, *flags, DATA / "kernels.hip")


@functools.cache
def bundle(*targets, flags=()):
    archs = [f"--offload-arch={target}" for target in targets]
    return output_of("clang-22", *HIP, *archs, *flags, DATA / "kernels.hip")


@functools.cache
def nvcc(*flags):
    return output_of(cuda_tool("nvcc"), *flags, DATA / "kernels.cu")


@functools.cache
def spirv(*flags):
    return output_of("glslangValidator", "-V", *flags, DATA / "kernels.comp")


@functools.cache
def kernel_for(target):
    """A file whose kernel `saxpy` is built for this AMD, cubin or PTX target."""
    if target.startswith("gfx"):
        return code_object(target)
    header = f".version 9.0\n.target {target.replace('compute', 'sm')}\n.address_size 64\n"
    ptx = header + ".visible .entry saxpy() { ret; }\n"
    with tempfile.NamedTemporaryFile("w", suffix=".ptx") as file:
        file.write(ptx)
        file.flush()
        cubin = output_of(
            cuda_tool("nvcc").with_name("ptxas"),
            f"-arch={target.replace('compute', 'sm')}",
            file.name,
        )
    return cubin if target.startswith("sm_") else ptx.encode()


def with_machine(data, number):
    """A code object as a newer compiler would mark it: with a processor number that we lack."""
    return data[:48] + bytes([number]) + data[49:]
