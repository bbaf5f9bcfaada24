"""Writes SPIR-V types as text, such that any change a caller would notice changes the text."""

from __future__ import annotations

import zlib
from collections.abc import Sequence

from ...model import encode
from . import types
from .module import Module

_ROW_MAJOR, _ARRAY_STRIDE, _MATRIX_STRIDE = 4, 6, 7
_DIMENSIONS = ("1D", "2D", "3D", "Cube", "Rect", "Buffer", "SubpassData")
_STORAGE_IMAGE = 2
_WORDS = {
    types.BOOL: "bool",
    types.SAMPLER: "sampler",
    types.POINTER: "pointer",
    types.UNTYPED_POINTER: "pointer",
    types.FORWARD_POINTER: "pointer",
}
# Nested structs could make a text of any length. A text longer than this is cut short, and ends in
# a checksum of the whole.
_LONGEST = 2000


class TypeTexts:
    """The text of each of a module's types. It is empty for a type that we do not know."""

    def __init__(self, module: Module) -> None:
        self._types, self._names = module.types, module.names
        self._texts: dict[int, str] = {}
        # A type is declared after its parts, so this needs no recursion.
        for id, (op, *operands) in module.types.declarations.items():
            text = self._spell(id, op, operands)
            if len(text) > _LONGEST:
                text = f"{text[: _LONGEST // 2]}... (checksum {zlib.crc32(encode(text)):08x})"
            self._texts[id] = text

    def __getitem__(self, type: int) -> str:
        return self._texts.get(type, "")

    def member(self, struct: int, member: int, type: int) -> str:
        """A matrix's order and stride are stated on the member that holds it."""
        stride = self._types.decoration(_MATRIX_STRIDE, struct, member)
        if not stride:
            return self[type]
        by_rows = self._types.decoration(_ROW_MAJOR, struct, member) is not None
        return f"{self[type]} ({'rows' if by_rows else 'columns'} {stride} apart)"

    def _spell(self, id: int, op: int, operands: Sequence[int]) -> str:
        if op == types.INT:
            return f"{'i' if operands[1] else 'u'}{operands[0]}"
        if op == types.FLOAT:
            return f"f{operands[0]}" + "".join(f" (encoding {each})" for each in operands[1:2])
        if op in (types.VECTOR, types.MATRIX):
            return f"{self[operands[0]]}x{operands[1]}"
        if op in (types.ARRAY, types.RUNTIME_ARRAY):
            length = self._types.values.get(operands[1], "?") if op == types.ARRAY else ""
            stride = self._types.decoration(_ARRAY_STRIDE, id)
            return f"{self[operands[0]]}[{length}]" + (f" ({stride} apart)" if stride else "")
        if op == types.STRUCT:
            return "{" + ", ".join(self._field(id, *each) for each in enumerate(operands)) + "}"
        if op == types.IMAGE:
            return self._image(operands)
        if op == types.SAMPLED_IMAGE:
            return self[operands[0]]
        return _WORDS.get(op, "")

    def _field(self, struct: int, member: int, type: int) -> str:
        name = self._names.get((struct, member))
        offset = self._types.decoration(types.OFFSET, struct, member)
        text = self.member(struct, member, type)
        return (f"{name}: " if name else "") + text + ("" if offset is None else f" at {offset}")

    def _image(self, operands: Sequence[int]) -> str:
        texel, dimension, depth, is_arrayed, is_multisampled, use, format = operands[:7]
        name = "image" if use == _STORAGE_IMAGE else "texture"
        name += _DIMENSIONS[dimension] if dimension < len(_DIMENSIONS) else f"Dim{dimension}"
        for word, applies in (
            ("MS", is_multisampled),
            ("Array", is_arrayed),
            ("Shadow", depth == 1),
        ):
            if applies:
                name += word
        return f"{name}<{self[texel]}" + (f", format {format}>" if format else ">")
