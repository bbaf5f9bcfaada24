"""LLVM's reading of AMD code objects, as an oracle for ours."""

import re

import yaml

from kernel_embed import formats
from tests.support import run


def assert_agrees_with_llvm(path):
    text = run("llvm-readelf-22", "-h", "-n", path).stdout
    processor, *flags = re.search(r"Flags: +0x\w+, (.*)", text)[1].split(", ")
    target = ":".join([processor, *sorted(flag for flag in flags if flag[-1] in "+-")])
    metadata = yaml.load(re.search(r"---\n(.*?)\n\.\.\.", text, re.S)[1], yaml.CBaseLoader)
    (code,) = formats.read(path.read_bytes())
    assert code.archs == (target,), path
    assert [_ours(kernel) for kernel in code.kernels] == [
        _theirs(_with_all_registers(path, k)) for k in metadata["amdhsa.kernels"]
    ], path


def _with_all_registers(path, kernel):
    """Metadata written by hand may count only the VGPRs. The descriptor says where AGPRs start."""
    if agprs := int(kernel.get(".agpr_count", 0)):
        flag = f"--disassemble-symbols={kernel['.symbol']}"
        descriptor = run("llvm-objdump-22", "-D", flag, path).stdout
        if first := re.search(r"\.amdhsa_accum_offset (\d+)", descriptor):
            return {**kernel, ".vgpr_count": max(int(kernel[".vgpr_count"]), int(first[1]) + agprs)}
    return kernel


def _ours(kernel):
    args = [(arg.name, arg.kind, arg.offset, arg.size) for arg in kernel.args]
    sizes = (kernel.args_size, kernel.shared_bytes, kernel.private_bytes, kernel.max_workgroup_size)
    registers = (kernel.scalar_registers, kernel.vector_registers, kernel.wavefront_size)
    return kernel.name, args, (*sizes, *registers), list(kernel.workgroup_size)


def _theirs(kernel):
    args = [
        (arg.get(".name", ""), arg[".value_kind"], int(arg[".offset"]), int(arg[".size"]))
        for arg in kernel.get(".args", [])
    ]
    fields = "kernarg_segment_size group_segment_fixed_size private_segment_fixed_size"
    fields += " max_flat_workgroup_size sgpr_count vgpr_count wavefront_size"
    numbers = tuple(int(kernel[f".{field}"]) for field in fields.split())
    return kernel[".name"], args, numbers, list(map(int, kernel.get(".reqd_workgroup_size", "000")))
