"""The metadata note of an AMD code object."""

from __future__ import annotations

from ..errors import malformed
from ..model import Arg, decode
from . import msgpack
from .binary import u32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Optional

    # The arguments, whether they overrun their segment, the workgroup size, AGPRs, and _RESOURCES.
    Facts = tuple[
        tuple[Arg, ...], bool, tuple[int, ...], Optional[int], int, int, int, int, int, int, int
    ]
    # The target, and each kernel's name, descriptor symbol and facts.
    Document = tuple[str, list[tuple[bytes, bytes, Facts]]]

_RESOURCES = (
    b".kernarg_segment_size",
    b".max_flat_workgroup_size",
    b".group_segment_fixed_size",
    b".private_segment_fixed_size",
    b".wavefront_size",
    b".sgpr_count",
    b".vgpr_count",
)


def read(note: bytes) -> Document:
    document = _mapping(msgpack.decode(note, _ARGS), "the metadata")
    kernels = _sequence(document.get(b"amdhsa.kernels") or [], "amdhsa.kernels")
    return (
        decode(_string(document.get(b"amdhsa.target", b""), "amdhsa.target")),
        [_kernel(_mapping(fields, "a kernel's metadata")) for fields in kernels],
    )


def _kernel(fields: dict[object, object]) -> tuple[bytes, bytes, Facts]:
    get = fields.get
    symbol = _string(get(b".symbol"), ".symbol")
    name = _string(get(b".name", b""), ".name") or symbol.removesuffix(b".kd")
    converted = get(b".args", ((), 0))
    assert isinstance(converted, tuple)  # By _ARGS.
    args, args_end = converted
    required = get(b".reqd_workgroup_size", [0, 0, 0])
    if not isinstance(required, list) or len(required) != 3:
        raise malformed(".reqd_workgroup_size is no list of three")
    agprs = get(b".agpr_count")
    size, threads, shared, private, wavefront, sgprs, vgprs = [
        u32(get(key, 0), "a kernel's resource use") for key in _RESOURCES
    ]
    return (
        name,
        symbol,
        (
            args,
            args_end > size,
            tuple([u32(n, ".reqd_workgroup_size") for n in required]),
            None if agprs is None else u32(agprs, ".agpr_count") & 0xFFFF,
            size,
            threads,
            shared,
            private,
            wavefront,
            sgprs,
            vgprs,
        ),
    )


def _args(value: object) -> tuple[tuple[Arg, ...], int]:
    args = []
    for item in _sequence(value or [], ".args"):
        get = _mapping(item, "an argument").get
        args.append(
            Arg(
                decode(_string(get(b".name", b""), "an argument's .name")),
                decode(_string(get(b".value_kind", b""), ".value_kind")),
                decode(
                    _string(get(b".type_name") or get(b".value_type", b""), "an argument's type")
                ),
                u32(get(b".offset", 0), "an argument's .offset"),
                u32(get(b".size", 0), "an argument's .size"),
            )
        )
    return tuple(args), max([arg.offset + arg.size for arg in args], default=0)


_ARGS = msgpack.Memo(b".args", _args)


def _mapping(value: object, what: str) -> dict[object, object]:
    if not isinstance(value, dict):
        raise malformed(f"{what} is no map")
    return value


def _sequence(value: object, what: str) -> list[object]:
    if not isinstance(value, list):
        raise malformed(f"{what} is no list")
    return value


def _string(value: object, what: str) -> bytes:
    if not isinstance(value, bytes):
        raise malformed(f"{what} is no string")
    return value
