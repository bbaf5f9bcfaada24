"""The metadata note of an AMD code object."""

from __future__ import annotations

from ..errors import InputError, malformed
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
# What MessagePack puts before a string of each length.
_STRING_TAGS = [bytes([0xA0 + n] if n < 32 else [0xD9, n]) for n in range(256)]
_MOST_KNOWN = 2048
# Notes of one kernel, by what surrounds its name: all that precedes the name, and what they say.
_KNOWN: dict[tuple[object, ...], tuple[bytes, str, Facts]] = {}


def read(note: bytes, symbol: bytes) -> Document:
    """`symbol` is the file's descriptor symbol if it has just one, and otherwise empty.

    Most of a library's notes differ from another only in their kernel's name. Such a note is
    decoded once, with a name of ours, which shows that nothing else in it depends on the name.
    """
    name = symbol[:-3]
    if 0 < len(symbol) < len(_STRING_TAGS):
        rest, _, tail = note.rpartition(b"\xa7.symbol" + _STRING_TAGS[len(symbol)] + symbol)
        head, _, middle = rest.rpartition(b"\xa5.name" + _STRING_TAGS[len(name)] + name)
        key = (len(head), head[-96:], middle, tail)
        known = _KNOWN.get(key)
        if head and (known is None or known[0] != head):
            known = _learn(
                key, head + b"\xa5.name\xa1\xff" + middle + b"\xa7.symbol\xa1\xfe" + tail, head
            )
        if known:
            return known[1], [(name, symbol, known[2])]
    return _decode(note)


def _learn(key: tuple[object, ...], renamed: bytes, head: bytes) -> tuple[bytes, str, Facts] | None:
    try:
        triple, kernels = _decode(renamed)
    except InputError:
        return None
    if [kernel[:2] for kernel in kernels] != [(b"\xff", b"\xfe")]:
        return None
    if len(_KNOWN) >= _MOST_KNOWN:
        _KNOWN.clear()
    _KNOWN[key] = (head, triple, kernels[0][2])
    return _KNOWN[key]


def _decode(note: bytes) -> Document:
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


def _arg(value: object) -> Arg:
    get = _mapping(value, "an argument").get
    return Arg(
        decode(_string(get(b".name", b""), "an argument's .name")),
        decode(_string(get(b".value_kind", b""), ".value_kind")),
        decode(_string(get(b".type_name") or get(b".value_type", b""), "an argument's type")),
        u32(get(b".offset", 0), "an argument's .offset"),
        u32(get(b".size", 0), "an argument's .size"),
    )


def _args(args: list[Arg]) -> tuple[tuple[Arg, ...], int]:
    return tuple(args), max([arg.offset + arg.size for arg in args], default=0)


_ARGS = msgpack.Memo(b".args", _arg, _args)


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
