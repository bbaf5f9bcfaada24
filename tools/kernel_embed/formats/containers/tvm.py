"""Reads and writes TVM's serialised device modules. docs/reference/formats.md gives the three layouts."""

from __future__ import annotations

import itertools
import re
import struct

from ...errors import InputError, Truncated, malformed
from ...model import Arg, Code, Kernel, decode, encode
from ..amd import hsa
from ..binary import Bytes, Cursor, skip_zeros
from ..inner import read_inner
from ..metal import metallib

# Each layout is named after the last or the first TVM release that writes it.
LAYOUTS = ("0.20", "0.21", "0.24")

_VERSION = b"0.1.0"
_METAL_FORMATS = ("metal", "metallib")
_TENSOR_MAP = "tensor_map"
_TYPE_CODES = (
    *("int", "uint", "float", "handle", "bfloat", "complex", "bool"),
    *("float8_e3m4", "float8_e4m3", "float8_e4m3b11fnuz", "float8_e4m3fn", "float8_e4m3fnuz"),
    *("float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu"),
    *("float6_e2m3fn", "float6_e3m2fn", "float4_e2m1fn"),
)
_IMPLIED_BITS = {3: 64, 6: 8, **dict.fromkeys(range(7, 15), 8), 15: 6, 16: 6, 17: 4}


def read(data: Bytes, codec: object) -> list[Code]:
    return read_metal(Cursor(data), whole=True)


def read_metal(cursor: Cursor, whole: bool) -> list[Code]:
    """Reads a Metal module. If `whole` is set, the module must end where the data ends."""
    start, failure = cursor.offset, None
    versioned = cursor.data[start : start + 8 + len(_VERSION)] == _string(_VERSION)
    # The two versioned layouts differ only in the extra tags, so try one and then the other.
    for layout in LAYOUTS[:2] if versioned else LAYOUTS[2:]:
        cursor.offset = start
        try:
            format, sources, functions = _metal_fields(cursor, layout)
            has_more = whole and skip_zeros(cursor.data, cursor.offset) < len(cursor.data)
            if format not in _METAL_FORMATS or has_more:
                raise malformed("a TVM Metal module with an unknown layout")
        except InputError as error:
            failure = failure if failure and not isinstance(error, Truncated) else error
            continue
        if functions.keys() - sources.keys():
            raise malformed("a TVM Metal module with a function that has no source")
        if not sources:
            raise InputError("is a TVM module with no kernel", "take it out of the sources")
        return [_metal_code(name, format, sources[name], functions) for name in sorted(sources)]
    raise failure or AssertionError


def read_hip(cursor: Cursor, extra_tags: bool) -> Code:
    if (format := decode(take_string(cursor))) != "hsaco":
        raise InputError(f"holds a TVM hip module of format '{format[:40]}'", "build it as hsaco")
    functions = _take_functions(cursor, extra_tags)
    code = read_inner(take_view(cursor), {"hsa": hsa.read}, "its hip module")
    for kernel in code.kernels:
        if stated := functions.get(kernel.name):
            kernel.launch_tags = stated.launch_tags
            # The code object knows the offsets; TVM knows the types. Hidden arguments come last.
            types = [arg.type for arg in stated.args] + [
                a.type for a in kernel.args[len(stated.args) :]
            ]
            kernel.args = tuple(
                Arg(arg.name, arg.kind, type, arg.offset, arg.size)
                for arg, type in zip(kernel.args, types)
            )
    return code


def take_string(cursor: Cursor) -> bytes:
    return bytes(take_view(cursor))


def take_view(cursor: Cursor) -> Bytes:
    """Reads a string without copying it, since it may be large."""
    size = cursor.count("<Q", 1, "a TVM string")
    cursor.offset += size
    return cursor.data[cursor.offset - size : cursor.offset]


def take_vector(cursor: Cursor, item: str) -> list[tuple[int, ...]]:
    size = struct.calcsize(item)
    items = cursor.take(cursor.count("<Q", size, "a TVM vector") * size, "a TVM vector")
    return list(struct.iter_unpack(item, items))


def _metal_fields(cursor: Cursor, layout: str) -> tuple[str, dict[str, Bytes], dict[str, Kernel]]:
    first = decode(take_string(cursor))
    if layout == "0.24":
        functions = _take_functions(cursor, extra_tags=True)
        return first, _take_sources(cursor), functions
    sources = _take_sources(cursor)
    functions = _take_functions(cursor, extra_tags=layout == "0.21")
    return decode(take_string(cursor)), sources, functions


def _take_sources(cursor: Cursor) -> dict[str, Bytes]:
    count = cursor.count("<Q", 16, "TVM's source map")
    return {decode(take_string(cursor)): take_view(cursor) for _ in range(count)}


def _take_functions(cursor: Cursor, extra_tags: bool) -> dict[str, Kernel]:
    functions = {}
    for _ in range(cursor.count("<Q", 32, "TVM's function map")):
        key = decode(take_string(cursor))
        kernel = functions[key] = Kernel(decode(take_string(cursor)) or key, "metal")
        args = [_arg(*dtype) for dtype in take_vector(cursor, "<BBH")]
        tags = cursor.count("<Q", 8, "TVM's launch tags")
        kernel.launch_tags = tuple(decode(take_string(cursor)) for _ in range(tags))
        extras = take_vector(cursor, "<i") if extra_tags else ()
        for number, (arg, (is_tensor_map,)) in enumerate(zip(args, extras)):
            if is_tensor_map:
                args[number] = arg._replace(kind=_TENSOR_MAP)
        # TVM binds the pointers in order, and then one struct of all the scalars.
        pointers = itertools.count()
        scalars = sum(arg.kind != "by_value" for arg in args)
        kernel.args = tuple(
            arg._replace(binding=scalars if arg.kind == "by_value" else next(pointers))
            for arg in args
        )
    return functions


def _metal_code(name: str, format: str, source: Bytes, functions: dict[str, Kernel]) -> Code:
    code = Code(format, source, [functions.get(name) or Kernel(name, "metal")])
    if format == "metallib":
        where = f"the metallib of {name}"
        code.images = read_inner(source, {"metallib": metallib.read}, where).images
    elif source[-8:] == bytes(8):
        raise malformed(f"zeros where the source of {name[:200]} should be")
    code.name = name
    return code


def _arg(code: int, bits: int, lanes: int) -> Arg:
    """Types are spelled as TVM spells them: handle, int32, float16x4."""
    name = _TYPE_CODES[code] if code < len(_TYPE_CODES) else f"custom[{code}]"
    if _IMPLIED_BITS.get(code) != bits:
        name += f":{bits}" if code > 6 and code in _IMPLIED_BITS else str(bits)
    kind = "buffer" if code == _TYPE_CODES.index("handle") else "by_value"
    return Arg("", kind, name + (f"x{lanes}" if lanes != 1 else ""), size=(bits * lanes + 7) // 8)


def _dtype(arg: Arg, kernel: Kernel) -> bytes:
    names = "|".join(sorted(_TYPE_CODES, key=len, reverse=True))
    match = re.fullmatch(rf"(?:({names})|custom\[(\d+)\]):?(\d*)(?:x(\d+))?", arg.type)
    if match:
        code = _TYPE_CODES.index(match[1]) if match[1] else int(match[2])
        bits = int(match[3]) if match[3] else _IMPLIED_BITS.get(code, 256)
        if max(code, bits) < 256 and int(match[4] or 1) < 1 << 16:
            return struct.pack("<BBH", code, bits, int(match[4] or 1))
    elif arg.kind == "buffer":
        return struct.pack("<BBH", _TYPE_CODES.index("handle"), 64, 1)
    raise InputError(
        f"{kernel.name} has an argument of type '{arg.type}', which TVM cannot express",
        "state its arguments in an info file, with types such as handle, int32 or float32",
    )


def write_metal(format: str, kernels: list[tuple[Kernel, bytes]], layout: str) -> bytes:
    """Serialises a Metal module from kernels, each paired with its source or metallib."""
    functions = []
    for kernel, _ in kernels:
        is_map = [arg.kind == _TENSOR_MAP for arg in kernel.args]
        if layout == "0.20" and any(is_map):
            raise InputError(
                f"{kernel.name} takes a tensor map, which the layout 0.20 cannot express",
                "choose the layout 0.21 or 0.24",
            )
        functions.append(
            _string(encode(kernel.name)) * 2
            + _vector([_dtype(arg, kernel) for arg in kernel.args])
            + _vector([_string(encode(tag)) for tag in kernel.launch_tags])
            + (b"" if layout == "0.20" else _vector([struct.pack("<i", flag) for flag in is_map]))
        )
    sources = _vector([_string(encode(kernel.name)) + _string(code) for kernel, code in kernels])
    if layout == "0.24":
        return _string(encode(format)) + _vector(functions) + sources
    return _string(_VERSION) + sources + _vector(functions) + _string(encode(format))


def _string(value: bytes) -> bytes:
    return struct.pack("<Q", len(value)) + value


def _vector(items: list[bytes]) -> bytes:
    return struct.pack("<Q", len(items)) + b"".join(items)
