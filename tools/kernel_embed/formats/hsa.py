"""AMD HSA code objects, versions 4 to 6, as LLVM's AMDGPUUsage defines them."""

from __future__ import annotations

from ..arch import UNNAMED, Target
from ..arch.table import AMD
from ..errors import InputError, malformed
from ..model import Arg, Code, Kernel, decode
from . import msgpack
from .binary import u32
from .elf import ET_DYN, Elf

_OS_ABI_HSA = 64
_VERSIONS = range(4, 7)
_NT_AMDGPU_METADATA = 32
_PROCESSORS = {row[0]: name for name, row in AMD.items()}
# A feature's two bits: unsupported, any, off, on.
_SRAMECC = ("", "", ":sramecc-", ":sramecc+")
_XNACK = ("", "", ":xnack-", ":xnack+")
_RESOURCES = (
    b".kernarg_segment_size",
    b".max_flat_workgroup_size",
    b".group_segment_fixed_size",
    b".private_segment_fixed_size",
    b".wavefront_size",
    b".sgpr_count",
    b".vgpr_count",
)
_CHECKED: dict[tuple[object, ...], tuple[int, ...]] = {}


def read(data: bytes, codec: object) -> list[Code]:
    elf = Elf(data)
    version = elf.abi_version + 2
    _check_loadable(elf, version)
    documents = [
        _mapping(msgpack.decode(note, _ARGS), "the metadata")
        for note in elf.notes(b"AMDGPU\0", _NT_AMDGPU_METADATA)
    ]
    machine = elf.flags & 0xFF
    processor = _PROCESSORS.get(machine) or _stated_processor(documents) or f"{UNNAMED}{machine:#x}"
    target = processor + _SRAMECC[elf.flags >> 10 & 3] + _XNACK[elf.flags >> 8 & 3]
    kernels = [
        _kernel(_mapping(fields, "a kernel's metadata"), target)
        for document in documents
        for fields in _sequence(document.get(b"amdhsa.kernels") or [], "amdhsa.kernels")
    ]
    code = Code("hsa", data, (target,), kernels)
    if version > _VERSIONS[-1]:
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
    if version < _VERSIONS[0]:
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


def _stated_processor(documents: list[dict[object, object]]) -> str:
    for document in documents:
        triple = _text(document.get(b"amdhsa.target", b""), "amdhsa.target")
        target = Target(triple[max(triple.find("gfx"), 0) :])
        if target.is_processor and not target.is_known:
            return target.processor
    return ""


def _kernel(fields: dict[object, object], target: str) -> Kernel:
    get = fields.get
    name = _text(get(b".name", b""), ".name") or _text(get(b".symbol"), ".symbol").removesuffix(
        ".kd"
    )
    kernel = Kernel(name, target)
    args = get(b".args", ())
    assert isinstance(args, tuple)  # _ARGS converted it.
    kernel.args = args
    (
        kernel.args_size,
        kernel.max_workgroup_size,
        kernel.shared_bytes,
        kernel.private_bytes,
        kernel.wavefront_size,
        kernel.scalar_registers,
        kernel.vector_registers,
    ) = _counts(tuple([get(key, 0) for key in _RESOURCES]), "a kernel's resource use")
    if (required := get(b".reqd_workgroup_size")) is not None:
        if not isinstance(required, list) or len(required) != 3:
            raise malformed(".reqd_workgroup_size is no list of three")
        kernel.workgroup_size = _counts(tuple(required), ".reqd_workgroup_size")
    return kernel


def _counts(values: tuple[object, ...], what: str) -> tuple[int, ...]:
    """Kernels share a few hundred of these, so each is checked and stored once."""
    try:
        return _CHECKED[values]
    except (KeyError, TypeError):  # The latter for a list or a map, which u32 refuses.
        counts = _CHECKED[values] = tuple([u32(value, what) for value in values])
        return counts


def _args(value: object) -> tuple[Arg, ...]:
    args = []
    for item in _sequence(value or [], ".args"):
        get = _mapping(item, "an argument").get
        args.append(
            Arg(
                _text(get(b".name", b""), "an argument's .name"),
                _text(get(b".value_kind", b""), ".value_kind"),
                _text(get(b".type_name") or get(b".value_type", b""), "an argument's type"),
                u32(get(b".offset", 0), "an argument's .offset"),
                u32(get(b".size", 0), "an argument's .size"),
            )
        )
    return tuple(args)


_ARGS = msgpack.Memo(b".args", _args)


def _mapping(value: object, what: str) -> dict[object, object]:
    if not isinstance(value, dict):
        raise malformed(f"{what} is no map")
    return value


def _sequence(value: object, what: str) -> list[object]:
    if not isinstance(value, list):
        raise malformed(f"{what} is no list")
    return value


def _text(value: object, what: str) -> str:
    if not isinstance(value, bytes):
        raise malformed(f"{what} is no string")
    return decode(value)
