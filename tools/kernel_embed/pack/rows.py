"""Helpers for reading every version of the index. An out-of-range reference raises ValueError."""

from __future__ import annotations

from typing import Any, TypeVar

from ..model import KERNEL_NUMBERS, Arg, Kernel, decode
from . import schema

T = TypeVar("T")


class Strings(dict[int, str]):
    """A table of strings, each decoded when first asked for."""

    def __init__(self, table: bytes) -> None:
        self._table = table

    def __missing__(self, place: int) -> str:
        start = place + 4
        size = self._table[start - 1] or int.from_bytes(self._table[place:start], "little")
        if self._table[start + size]:
            raise ValueError
        text = self[place] = decode(self._table[start : start + size])
        return text


def cut_out(data: bytes, offset: int, size: int) -> bytes:
    if offset + size > len(data):
        raise ValueError
    return data[offset : offset + size]


def items(rows: list[T], numbers: range) -> tuple[T, ...]:
    if not numbers.start <= numbers.stop <= len(rows):
        raise ValueError
    return tuple(rows[numbers.start : numbers.stop])


def to_arg(row: Any, strings: Strings) -> Arg:
    texts = strings[row.name], strings[row.kind], strings[row.type]
    return Arg(*texts, offset=row.offset, size=row.size, set=row.set, binding=row.binding)


class Traits:
    """Function information, from which kernels are made."""

    def __init__(self, row: Any, strings: Strings, args: list[Arg], texts: list[str]) -> None:
        self._target = strings[row.target]
        self.facts: dict[str, Any] = {
            "args": items(args, schema.span(row.params)),
            "aliases": items(texts, schema.span(row.aliases)),
            "launch_tags": items(texts, schema.span(row.launch_tags)),
            "workgroup_size": (row.workgroup_x, row.workgroup_y, row.workgroup_z),
            **{name: getattr(row, name) for name in KERNEL_NUMBERS},
        }

    def kernel(self, name: str) -> Kernel:
        return Kernel(name, self._target, **self.facts)
