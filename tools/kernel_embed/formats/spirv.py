"""SPIR-V modules, as the Khronos specification defines them."""

from __future__ import annotations

import math
import struct

from ..errors import InputError, malformed, truncated
from ..model import Arg, Code, Kernel
from .binary import c_string, u32

_NAME, _MEMBER_NAME, _ENTRY_POINT, _EXECUTION_MODE, _EXECUTION_MODE_ID = 5, 6, 15, 16, 331
_BOOL, _INT, _FLOAT, _VECTOR, _MATRIX, _IMAGE, _SAMPLER, _SAMPLED_IMAGE = range(20, 28)
_ARRAY, _RUNTIME_ARRAY, _STRUCT, _POINTER = 28, 29, 30, 32
_CONSTANTS, _COMPOSITES = (43, 50), (44, 51)
_FUNCTION, _PARAMETER, _FUNCTION_END, _CALL, _VARIABLE = 54, 55, 56, 57, 59
_DECORATE, _MEMBER_DECORATE = 71, 72
_BUFFER_BLOCK, _ARRAY_STRIDE, _BUILT_IN, _BINDING, _SET, _OFFSET = 3, 6, 11, 33, 34, 35
_ROW_MAJOR, _MATRIX_STRIDE = 4, 7
_LOCAL_SIZE, _LOCAL_SIZE_ID, _WORKGROUP_SIZE = 17, 38, 25
_UNIFORM, _WORKGROUP, _PUSH_CONSTANT, _STORAGE_BUFFER = 2, 4, 9, 12
_OPENCL_KERNEL = 6
_OPAQUE_KINDS = {_IMAGE: "image", _SAMPLER: "sampler", _SAMPLED_IMAGE: "sampled_image"}
_VERSION_1_4 = 0x10400
_HEADER_WORDS = 5


def read(data: bytes, codec: object) -> list[Code]:
    try:
        module = _Module(data)
        kernels = [module.kernel(entry) for entry in module.entry_points]
    except (IndexError, KeyError, ValueError):
        raise malformed("a SPIR-V instruction with missing or undefined operands") from None
    code = Code("spirv", data, (), kernels)
    if not kernels:
        raise InputError("is SPIR-V with no entry point, or truncated", "build or link it again")
    return [code]


def _string(words: tuple[int, ...]) -> tuple[str, tuple[int, ...]]:
    """A literal string, and the words after it."""
    raw = struct.pack(f"<{len(words)}I", *words)
    return c_string(raw, 0), words[raw.index(0) // 4 + 1 :]


class _Module:
    def __init__(self, data: bytes) -> None:
        if len(data) % 4 or len(data) < _HEADER_WORDS * 4:
            raise truncated("a SPIR-V word", max(len(data) + 3 & ~3, _HEADER_WORDS * 4), len(data))
        words = struct.unpack(f"{'<' if data[0] == 3 else '>'}{len(data) // 4}I", data)
        self._version = words[1]
        self.entry_points: list[tuple[int, ...]] = []
        self._names: dict[tuple[int, ...], str] = {}
        self._decorations: dict[tuple[int, ...], int] = {}
        self._modes: dict[tuple[int, int], tuple[int, ...]] = {}
        self._types: dict[int, tuple[int, ...]] = {}
        self._sizes: dict[int, int] = {}
        self._constants: dict[int, tuple[int, ...]] = {}
        self._variables: dict[int, tuple[int, int]] = {}
        self._parameters: dict[int, list[tuple[int, int]]] = {}
        self._called: set[int] = set()
        self._function = 0
        at = _HEADER_WORDS
        while at < len(words):
            length = words[at] >> 16
            if not length:
                raise malformed("a SPIR-V instruction of no length")
            if at + length > len(words):
                raise truncated("a SPIR-V instruction", (at + length) * 4, len(data))
            self._note(words[at] & 0xFFFF, words[at + 1 : at + length])
            at += length
        self._called.update(entry[1] for entry in self.entry_points)
        if self._function or not self._called <= self._parameters.keys():
            raise InputError(
                "truncated: a SPIR-V function is missing or cut", "build the file again"
            )

    def _note(self, op: int, operands: tuple[int, ...]) -> None:
        if op in (_NAME, _MEMBER_NAME):
            ids = 1 if op == _NAME else 2
            self._names[operands[:ids]] = _string(operands[ids:])[0]
        elif op in (_DECORATE, _MEMBER_DECORATE):
            ids = 2 if op == _DECORATE else 3
            self._decorations[operands[:ids]] = (*operands[ids:], 0)[0]
        elif op == _ENTRY_POINT:
            self.entry_points.append(operands)
        elif op in (_EXECUTION_MODE, _EXECUTION_MODE_ID):
            self._modes[operands[0], operands[1]] = operands[2:]
        elif _BOOL <= op <= _POINTER:
            self._types[operands[0]] = (op, *operands[1:])
            self._sizes[operands[0]] = min(self._size_of(op, operands), 1 << 32)
        elif op in _CONSTANTS or op in _COMPOSITES:
            self._constants[operands[1]] = operands[2:]
        elif op == _VARIABLE and not self._function:
            self._variables[operands[1]] = (operands[2], self._types[operands[0]][2])
        elif op == _FUNCTION:
            self._function = operands[1]
            self._parameters[self._function] = []
        elif op == _PARAMETER:
            self._parameters[self._function].append((operands[1], operands[0]))
        elif op == _FUNCTION_END:
            self._function = 0
        elif op == _CALL:
            self._called.add(operands[2])

    def _constant(self, id: int) -> int:
        """0 for one that is computed when the pipeline is made."""
        return self._constants.get(id, (0,))[0]

    def _size_of(self, op: int, operands: tuple[int, ...]) -> int:
        """Types are declared before their use, so one pass sizes them all."""
        size = self._sizes.get
        if op in (_INT, _FLOAT):
            return operands[1] // 8
        if op in (_VECTOR, _MATRIX):
            return size(operands[1], 0) * operands[2]
        if op == _ARRAY:
            stride = self._decorations.get((operands[0], _ARRAY_STRIDE), size(operands[1], 0))
            return stride * self._constant(operands[2])
        if op == _STRUCT:
            end = 0
            for member, type in enumerate(operands[1:]):
                end = self._decorations.get((operands[0], member, _OFFSET), end)
                end += self._member_size(operands[0], member, type)
            return end
        return {_BOOL: 4, _POINTER: 8}.get(op, 0)

    def _member_size(self, struct: int, member: int, type: int) -> int:
        """A matrix's stride and order are stated on the member that holds it, not on its type."""
        declared = self._types.get(type, (0,))
        stride = self._decorations.get((struct, member, _MATRIX_STRIDE))
        if declared[0] != _MATRIX or not stride:
            return self._sizes.get(type, 8)
        by_rows = (struct, member, _ROW_MAJOR) in self._decorations
        return stride * (self._types[declared[1]][2] if by_rows else declared[2])

    def kernel(self, entry: tuple[int, ...]) -> Kernel:
        model, function = entry[:2]
        name, interface = _string(entry[2:])
        kernel = Kernel(name, "opencl" if model == _OPENCL_KERNEL else "vulkan")
        # Before 1.4 an entry point does not list its resources, so it gets the module's.
        ids = interface if self._version >= _VERSION_1_4 else self._variables
        variables = [(id, *self._variables[id]) for id in ids]
        pushed = [
            a for _, space, t in variables if space == _PUSH_CONSTANT for a in self._members(t)
        ]
        bound = [self._resource(*v) for v in variables if (v[0], _BINDING) in self._decorations]
        parameters = [self._parameter(*p) for p in self._parameters[function]]
        kernel.args = (*parameters, *sorted(bound, key=lambda a: (a.set, a.binding)), *pushed)
        kernel.args_size = u32(
            max((a.offset + a.size for a in pushed), default=0), "a block's size"
        )
        shared = sum(
            self._sizes.get(type, 0) for _, space, type in variables if space == _WORKGROUP
        )
        kernel.shared_bytes = u32(shared, "the workgroup memory's size")
        if size := self._workgroup_size(function):
            x, y, z = size
            kernel.workgroup_size = (x, y, z)
            kernel.max_workgroup_size = u32(math.prod(size), "the workgroup size")
        return kernel

    def _workgroup_size(self, function: int) -> tuple[int, ...]:
        for id, parts in self._constants.items():
            if self._decorations.get((id, _BUILT_IN)) == _WORKGROUP_SIZE:
                return tuple(map(self._constant, parts))
        ids = self._modes.get((function, _LOCAL_SIZE_ID), ())
        return self._modes.get((function, _LOCAL_SIZE)) or tuple(map(self._constant, ids))

    def _resource(self, id: int, space: int, type: int) -> Arg:
        declared = self._types.get(type, (0,))
        if declared[0] in (_ARRAY, _RUNTIME_ARRAY):
            type = declared[1]
        if space == _STORAGE_BUFFER or (type, _BUFFER_BLOCK) in self._decorations:
            kind = "storage_buffer"
        elif space == _UNIFORM:
            kind = "uniform_buffer"
        else:
            kind = _OPAQUE_KINDS.get(self._types.get(type, (0,))[0], "resource")
        return Arg(
            self._names.get((id,)) or self._names.get((type,), ""),
            kind,
            set=self._decorations.get((id, _SET), 0),
            binding=self._decorations[id, _BINDING],
        )

    def _members(self, block: int) -> list[Arg]:
        return [
            Arg(
                self._names.get((block, member), ""),
                "push_constant",
                offset=self._decorations.get((block, member, _OFFSET), 0),
                size=u32(self._member_size(block, member, type), "a push constant's size"),
            )
            for member, type in enumerate(self._types[block][1:])
        ]

    def _parameter(self, id: int, type: int) -> Arg:
        op = self._types.get(type, (0,))[0]
        kind = "global_buffer" if op == _POINTER else _OPAQUE_KINDS.get(op, "by_value")
        return Arg(self._names.get((id,), ""), kind, size=u32(self._sizes.get(type, 0), "a size"))
