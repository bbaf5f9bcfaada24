"""Says what a file is instead, when it is no kernel."""

from __future__ import annotations

from ..errors import InputError
from .text import UTF16_BOMS, is_text

_REMOVE = "take it out of the sources; plain data goes in kernel_map's data_srcs (--data)"

_HOST_MACHINES = {3: "x86", 21: "PowerPC", 40: "Arm", 62: "x86-64", 183: "AArch64", 243: "RISC-V"}
_OTHERS = (
    (b"\x1f\x8b", "a gzip archive", "unpack it"),
    (b"\x28\xb5\x2f\xfd", "a zstd archive", "unpack it"),
    (b"BC\xc0\xde", "LLVM bitcode", "compile it to a code object"),
    (b"!<arch>\n", "an ar archive", _REMOVE),
    (b"MZ", "a Windows executable", _REMOVE),
    (b"\xcf\xfa\xed\xfe", "a Mach-O file", _REMOVE),
    (
        b"\x80\x04\x95",
        "a Python pickle, which we never load",
        "give the tool's code object or MLIR",
    ),
    (
        b"\x80\x05\x95",
        "a Python pickle, which we never load",
        "give the tool's code object or MLIR",
    ),
    *((bom, "UTF-16 text, which drivers cannot read", "save it as UTF-8") for bom in UTF16_BOMS),
)
# The shortest headers by which we would have known the file.
_CUT_HEADERS = (b"\x7fELF", b"__CLANG_OFFLOAD_BUNDLE__")


def refusal(data: bytes) -> InputError:
    if not data:
        return InputError("is empty", "build it again, or take it out of the sources")
    if any(header.startswith(data[: len(header)]) for header in _CUT_HEADERS) and len(data) < 24:
        return InputError(f"truncated: only {len(data)} bytes long", "copy or build the file again")
    what, fix = _describe(data)
    return InputError(f"is {what}, not a GPU kernel", fix)


def _describe(data: bytes) -> tuple[str, str]:
    if data.startswith(b"\x7fELF"):
        machine = int.from_bytes(data[18:20], "little")
        if machine in _HOST_MACHINES:
            fix = "build it for the device only (hipcc --genco, nvcc -cubin)"
            return f"a host {_HOST_MACHINES[machine]} ELF file", fix
        return f"an ELF file for machine {machine}", _REMOVE
    for magic, what, fix in _OTHERS:
        if data.startswith(magic):
            return what, fix
    if is_text(data):
        return "a text file", _REMOVE
    return f"binary data that starts with {data[:8].hex(' ')}", _REMOVE
