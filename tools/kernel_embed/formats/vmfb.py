"""IREE modules, as Wave writes them. Gives the AMD code objects inside.

Slot numbers are those of IREE's bytecode_module_def.fbs, hip_executable_def.fbs and
amdgpu_executable_def.fbs.
"""

from __future__ import annotations

from ..errors import InputError, malformed
from ..model import Code, decode
from . import flatbuffer, read_inner
from .binary import Budget, span, unpack

_RODATA_SEGMENTS = 9
_EMBEDDED_DATA, _EXTERNAL_OFFSET, _EXTERNAL_LENGTH = 2, 3, 4
_HIP, _AMDGPU = b"HIP1", b"AMD1"
_EXECUTABLE_HEADER_SIZE = 64  # From IREE 3.9 on.


def read(data: bytes, codec: object) -> list[Code]:
    start = _skip_zip_header(data) if data.startswith(b"PK") else 0
    (size,) = unpack("<I", data, start, "the module's size")
    if span(data, start + 8, 4, "the module's header") != b"IREE":
        raise InputError("is a ZIP archive, not an IREE module", "unpack it")
    module = flatbuffer.root(span(data, start + 4, size, "the module"))
    external_start = (start + 4 + size + 63) & ~63
    budget = Budget(len(data))
    codes = []
    for segment in module.tables(_RODATA_SEGMENTS):
        (offset,) = segment.numbers(_EXTERNAL_OFFSET, "<Q")
        (length,) = segment.numbers(_EXTERNAL_LENGTH, "<Q")
        contents = segment.byte_vector(_EMBEDDED_DATA)
        if length:
            contents = span(data, external_start + offset, length, "a read-only segment")
        budget.spend(len(contents))
        codes += _executable(contents)
    if start and b"PK\x05\x06" not in data[-(1 << 16) - 22 : -18]:
        raise InputError("truncated: its ZIP directory is missing", "copy or build the file again")
    if not codes:
        raise InputError(
            "is an IREE module with no AMD code object", "compile it for the hip or amdgpu device"
        )
    return codes


def _skip_zip_header(data: bytes) -> int:
    """The module is the first member of an uncompressed ZIP archive."""
    return 30 + sum(unpack("<HH", data, 26, "the ZIP header"))


def _executable(segment: bytes) -> list[Code]:
    if segment.startswith(b"\x7fELF") and segment[18:20] == b"\xe0\0":
        return [read_inner(segment, "hsa", "a code object")]
    has_header = segment[:4] in (_HIP, _AMDGPU) and len(segment) > _EXECUTABLE_HEADER_SIZE
    body = segment[_EXECUTABLE_HEADER_SIZE:] if has_header else segment
    kind = body[4:8]
    if kind not in (_HIP, _AMDGPU):
        return []
    executable = flatbuffer.root(body)
    budget = Budget(len(body))
    codes = []
    for module in executable.tables(2 if kind == _AMDGPU and has_header else 1):
        image = module.byte_vector(0)
        budget.spend(len(image))
        codes.append(read_inner(image, "hsa", "a code object"))
    if kind == _HIP:
        kernels = {(i, k.name): k for i, code in enumerate(codes) for k in code.kernels}
        for export in executable.tables(0):
            kernel = kernels.get((export.numbers(0, "<I")[0], decode(export.byte_vector(1))))
            if kernel is None:
                raise malformed("an IREE export that its code object lacks")
            kernel.workgroup_size = export.numbers(2, "<III")
            (kernel.dynamic_shared_bytes,) = export.numbers(3, "<I")
    return codes
