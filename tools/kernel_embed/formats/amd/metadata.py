"""The metadata note of an AMD code object."""

from __future__ import annotations

from typing import NamedTuple

from ...errors import InputError, malformed
from ...model import Arg, decode
from ..binary import u32
from . import msgpack


class Arguments(NamedTuple):
    args: tuple[Arg, ...]
    end: int
    """Where the last of them ends in the argument buffer."""


class Resources(NamedTuple):
    """All that a note says of a kernel, but for its names."""

    arguments: Arguments
    args_size: int
    workgroup_size: tuple[int, ...]
    max_workgroup_size: int
    shared_bytes: int
    private_bytes: int
    wavefront_size: int
    sgprs: int
    vgprs: int
    agprs: int | None
    uses_dynamic_stack: bool


class StatedKernel(NamedTuple):
    name: bytes
    symbol: bytes
    """That of its descriptor."""
    resources: Resources


class Metadata(NamedTuple):
    target: str
    kernels: list[StatedKernel]


_NAME_KEY, _SYMBOL_KEY = b"\xa5.name", b"\xa7.symbol"
# They are not UTF-8, so no real kernel has them.
_OUR_NAME, _OUR_SYMBOL = b"\xff", b"\xfe"
_LONGEST_SYMBOL, _LONGEST_KNOWN_NOTE, _MOST_KNOWN = 255, 1 << 15, 256
# What notes say, by what surrounds their kernel's name. The long part before the name would be slow
# to hash, so the key has only its end, and the value has it whole.
_known: dict[tuple[int, bytes, bytes, bytes], tuple[bytes, Metadata | None]] = {}


def read(note: bytes, symbol: bytes) -> Metadata:
    """`symbol` is the file's descriptor symbol if it has just one, and otherwise empty.

    Most of a library's notes differ from another only in their kernel's name. So we put a name of
    ours in its place, and decode each such note once. That reads AITER's files four times as fast.
    """
    if 0 < len(symbol) <= _LONGEST_SYMBOL and len(note) <= _LONGEST_KNOWN_NOTE:
        name = symbol.removesuffix(b".kd")
        rest, _, tail = note.rpartition(_SYMBOL_KEY + _encoded(symbol))
        head, _, middle = rest.rpartition(_NAME_KEY + _encoded(name))
        if head and (renamed := _recall(head, middle, tail)):
            kernel = StatedKernel(name, symbol, renamed.kernels[0].resources)
            return Metadata(renamed.target, [kernel])
    return _decode(note)


def _encoded(text: bytes) -> bytes:
    """A string of up to 255 bytes in MessagePack."""
    return bytes((0xA0 + len(text),) if len(text) < 32 else (0xD9, len(text))) + text


def _recall(head: bytes, middle: bytes, tail: bytes) -> Metadata | None:
    key = (len(head), head[-96:], middle, tail)
    known = _known.get(key)
    if not known or known[0] != head:
        if len(_known) >= _MOST_KNOWN:
            _known.clear()
        known = _known[key] = (head, _decode_renamed(head, middle, tail))
    return known[1]


def _decode_renamed(head: bytes, middle: bytes, tail: bytes) -> Metadata | None:
    """Decodes a note with our names between its pieces. None unless they name its only kernel."""
    name, symbol = _NAME_KEY + _encoded(_OUR_NAME), _SYMBOL_KEY + _encoded(_OUR_SYMBOL)
    try:
        metadata = _decode(head + name + middle + symbol + tail)
    except InputError:
        return None
    names = [(kernel.name, kernel.symbol) for kernel in metadata.kernels]
    return metadata if names == [(_OUR_NAME, _OUR_SYMBOL)] else None


def _decode(note: bytes) -> Metadata:
    document = _mapping(msgpack.decode(note, _ARGS), "the metadata")
    kernels = _sequence(document.get(b"amdhsa.kernels") or [], "amdhsa.kernels")
    return Metadata(
        decode(_string(document.get(b"amdhsa.target", b""), "amdhsa.target")),
        [_kernel(_mapping(fields, "a kernel's metadata")) for fields in kernels],
    )


def _kernel(fields: dict[object, object]) -> StatedKernel:
    def count(key: bytes) -> int:
        return u32(fields.get(key, 0), "a kernel's resource use")

    symbol = _string(fields.get(b".symbol"), ".symbol")
    name = _string(fields.get(b".name", b""), ".name") or symbol.removesuffix(b".kd")
    arguments = fields.get(b".args", Arguments((), 0))
    assert isinstance(arguments, Arguments)  # _ARGS has converted them.
    required = fields.get(b".reqd_workgroup_size", [0, 0, 0])
    if not isinstance(required, list) or len(required) != 3:
        raise malformed(".reqd_workgroup_size is no list of three")
    agprs = fields.get(b".agpr_count")
    resources = Resources(
        arguments=arguments,
        args_size=count(b".kernarg_segment_size"),
        workgroup_size=tuple(u32(size, ".reqd_workgroup_size") for size in required),
        max_workgroup_size=count(b".max_flat_workgroup_size"),
        shared_bytes=count(b".group_segment_fixed_size"),
        private_bytes=count(b".private_segment_fixed_size"),
        wavefront_size=count(b".wavefront_size"),
        sgprs=count(b".sgpr_count"),
        vgprs=count(b".vgpr_count"),
        agprs=None if agprs is None else u32(agprs, ".agpr_count") & 0xFFFF,
        uses_dynamic_stack=bool(fields.get(b".uses_dynamic_stack")),
    )
    return StatedKernel(name, symbol, resources)


def _arg(value: object) -> Arg:
    get = _mapping(value, "an argument").get
    return Arg(
        decode(_string(get(b".name", b""), "an argument's .name")),
        decode(_string(get(b".value_kind", b""), ".value_kind")),
        decode(_string(get(b".type_name") or get(b".value_type", b""), "an argument's type")),
        u32(get(b".offset", 0), "an argument's .offset"),
        u32(get(b".size", 0), "an argument's .size"),
    )


def _args(args: list[Arg]) -> Arguments:
    return Arguments(tuple(args), max([arg.offset + arg.size for arg in args], default=0))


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
