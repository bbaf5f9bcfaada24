"""AMD HSA code objects, versions 4 to 6, as LLVM's AMDGPUUsage defines them."""

from __future__ import annotations

import struct

from ..arch import UNNAMED, Target
from ..arch.table import AMD
from ..errors import InputError, malformed
from ..model import Code, Kernel, decode
from . import hsa_metadata
from .binary import overrun_notes
from .elf import ET_DYN, SHT_SYMTAB, Elf

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .binary import Bytes

_OS_ABI_HSA = 64
_OLDEST, _NEWEST = 4, 6
_NT_AMDGPU_METADATA = 32
_PROCESSORS = {row[0]: name for name, row in AMD.items()}
# A feature's two bits: unsupported, any, off, on.
_SRAMECC = ("", "", ":sramecc-", ":sramecc+")
_XNACK = ("", "", ":xnack-", ":xnack+")
# Of a kernel descriptor: the distance to its code, COMPUTE_PGM_RSRC3 and COMPUTE_PGM_RSRC1.
_DESCRIPTOR = struct.Struct("<16xq20xII12x")
# On these, VGPRs and AGPRs come from one register file.
_UNIFIED_REGISTERS = frozenset(("gfx90a", "gfx940", "gfx941", "gfx942", "gfx950", "gfx9-4-generic"))


def read(data: Bytes, codec: object) -> list[Code]:
    elf = Elf(data)
    flags, version = elf.flags, elf.abi_version + 2
    _check_loadable(elf, version)
    elf.symbols(SHT_SYMTAB)  # Checks them.
    rows, names = elf.dynamic_symbols()
    descriptors, only = {}, None
    for at, _, section, address in rows:
        if section:
            name = names[at : names.index(0, at)]
            descriptors[name] = address
            if name[-3:] == b".kd":
                only = name if only is None else b""
    documents = []
    for note in elf.notes(b"AMDGPU\0", _NT_AMDGPU_METADATA):
        documents.append(hsa_metadata.read(note, only or b""))
    processor = _PROCESSORS.get(flags & 0xFF) or _new_processor(flags, documents)
    if not flags >> 24 and processor.endswith("-generic"):
        raise InputError(
            f"is for {processor} of generic version 0, which no runtime loads",
            "build it with -mcode-object-version=6",
        )
    target = processor + _SRAMECC[flags >> 10 & 3] + _XNACK[flags >> 8 & 3]
    code = Code("hsa", data[: elf.end], (target,), [])
    for _, stated in documents:
        for name, symbol, facts in stated:
            kernel = Kernel(decode(name), target)
            if symbol not in descriptors:
                raise malformed(f"the kernel {kernel.name[:200]} has no descriptor symbol")
            address = descriptors[symbol]
            at = elf.offset_of(address, _DESCRIPTOR.size, "a kernel descriptor")
            to_code, rsrc3, rsrc1 = _DESCRIPTOR.unpack_from(data, at)
            elf.offset_of(address + to_code, 0, "a kernel's code")
            (
                kernel.args,
                overruns,
                kernel.workgroup_size,
                agprs,
                kernel.args_size,
                kernel.max_workgroup_size,
                kernel.shared_bytes,
                kernel.private_bytes,
                kernel.wavefront_size,
                kernel.scalar_registers,
                vgprs,
            ) = facts
            if processor in _UNIFIED_REGISTERS:
                kernel.vector_registers = _with_agprs(vgprs, agprs, rsrc1, rsrc3)
            else:
                kernel.vector_registers = max(vgprs, agprs or 0)
            if overruns:
                code.notes += overrun_notes(kernel)
            code.kernels.append(kernel)
    if version > _NEWEST:
        code.notes.append(f"code object version {version} is newer than we know; read as version 6")
    if not documents:
        code.notes.append("has no kernel metadata, so it is found by key only")
    return [code]


def _check_loadable(elf: Elf, version: int) -> None:
    if elf.os_abi != _OS_ABI_HSA:
        raise InputError(
            f"is an AMD GPU object for another runtime than HSA (OS ABI {elf.os_abi})",
            "build it for the triple amdgcn-amd-amdhsa",
        )
    if version < _OLDEST:
        raise InputError(
            f"is a code object of version {version}, and we read versions 4 to 6",
            "build it with -mcode-object-version=5",
        )
    if elf.type != ET_DYN:
        raise InputError(
            "is a relocatable AMD GPU object, which HIP cannot load", "link it with ld.lld -shared"
        )
    if not elf.flags & 0xFF:
        raise InputError("names no processor", "build it with -mcpu or --offload-arch")


def _new_processor(flags: int, documents: list[hsa_metadata.Document]) -> str:
    for triple, _ in documents:
        target = Target(triple[max(triple.find("gfx"), 0) :])
        if target.is_processor and not target.is_known:
            return target.processor
    # Only generic code has a version in the top byte.
    return f"{UNNAMED}{flags & 0xFF:#x}" + ("-generic" if flags >> 24 else "")


def _with_agprs(vgprs: int, agprs: int | None, rsrc1: int, rsrc3: int) -> int:
    """LLVM's .vgpr_count takes in the AGPRs. Metadata written by hand may stop where they start."""
    first_agpr = (rsrc3 & 63) * 4 + 4
    if vgprs > first_agpr or agprs == 0:
        return vgprs
    if agprs:
        return first_agpr + agprs
    allocated = (rsrc1 & 63) * 8 + 8
    return allocated if allocated - first_agpr >= 8 else vgprs
