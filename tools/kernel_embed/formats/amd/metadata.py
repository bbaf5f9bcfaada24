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
    """The offset at which the last argument ends in the argument buffer."""


class Resources(NamedTuple):
    """Everything that a note says about a kernel, except its name and symbol."""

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
    """The symbol of the kernel's descriptor."""
    resources: Resources


class Metadata(NamedTuple):
    target: str
    kernels: list[StatedKernel]


_NAME_KEY, _SYMBOL_KEY = b"\xa5.name", b"\xa7.symbol"
# Placeholders for a kernel's name and symbol. They are not UTF-8, so no real kernel uses them.
_OUR_NAME, _OUR_SYMBOL = b"\xff", b"\xfe"
_LONGEST_SYMBOL, _LONGEST_KNOWN_NOTE, _MOST_KNOWN = 255, 1 << 15, 256
# A cache of decoded notes, keyed by the bytes around the kernel's name. The part before the name is
# long and slow to hash, so the key holds only its end and the value holds all of it.
_known: dict[tuple[int, bytes, bytes, bytes], tuple[bytes, Metadata | None]] = {}


def read(note: bytes, symbol: bytes) -> Metadata:
    """Decodes a note. `symbol` is the file's descriptor symbol if it has just one, or else empty.

    Most notes in a kernel library differ from some other note only in the kernel's name. To save
    time, we replace the name with a placeholder and decode each distinct note once.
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
    """Encodes a string of up to 255 bytes as MessagePack."""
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
    """Decodes a note with the placeholders between its pieces.

    Returns None unless the placeholders turn out to name the note's only kernel.
    """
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
        raise malformed(".reqd_workgroup_size is not a list of three numbers")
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
        raise malformed(f"{what} is not a map")
    return value


def _sequence(value: object, what: str) -> list[object]:
    if not isinstance(value, list):
        raise malformed(f"{what} is not a list")
    return value


def _string(value: object, what: str) -> bytes:
    if not isinstance(value, bytes):
        raise malformed(f"{what} is not a string")
    return value
