"""NVIDIA PTX. Its arch is the virtual one, compute_XY, because it also runs on later devices."""

from __future__ import annotations

import math
import re

from ...errors import InputError, malformed
from ...model import Arg, Code, Kernel
from .. import call_graph
from ..binary import Bytes, u32
from ..text import cut_short, top_level, without_comments

_VERSION = re.compile(r"\.version\s+\d")
_TARGET = re.compile(r"\.target\s[\w\s,]{0,80}?\b(?:sm|compute)_(\d{2,3}[af]?)\b")
_ENTRY = re.compile(r"\.entry\s+([\w$%]+)\s*(?:\(([^()]*)\))?([^()]*)")
_FUNCTION = re.compile(r"\.func\s*(?:\([^()]*\))?\s*([\w$%]+)")
_PRAGMA = re.compile(r"\.pragma\s[^;]*;?")
_VARIABLE = re.compile(
    r"\.([bsuf](\d{1,3}))(x2)?\b[^\[]{0,200}?([\w$%]+)\s*((?:\[\s*\d{0,12}\s*\]\s*)*)$"
)
_ALIGN = re.compile(r"\.align\s+(\d{1,9})")
_SHARED = re.compile(
    r"(?:^|(?<=[;{]))[ \t]*(?:\.(?:extern|visible|weak)\s+)?\.shared\s([^;]*)", re.M
)
_UNFINISHED = re.compile(r"\.(?:entry|func|visible)\b")
_NAME = re.compile(r"[\w$%]+")


def read(data: Bytes, codec: object) -> list[Code]:
    text = without_comments(data)
    version = _TARGET.search(text)
    if not version:
        raise malformed("PTX with no .target")
    target = f"compute_{version[1]}"
    entries, modules = [], 0
    program = _Program()
    for head, body in top_level(_PRAGMA.sub("", text)):
        modules += len(_VERSION.findall(head))
        program.declare(head)
        # What ends in a semicolon only declares a function.
        declaration = head.rpartition(";")[2]
        if not body and _UNFINISHED.search(declaration):
            raise cut_short("a function's declaration")
        if match := _ENTRY.search(declaration):
            entries.append(match)
        if match := match or _FUNCTION.search(declaration):
            program.define(match[1], body)
    if modules > 1:
        raise InputError(
            f"is {modules} PTX modules joined, which ptxas refuses", "give each a file of its own"
        )
    code = Code("ptx", data, (target,), [_kernel(entry, target) for entry in entries])
    if not program.set_shared_bytes(code.kernels):
        code.notes.append(f"{call_graph.TOO_MANY}, so shared_bytes is 0")
    if not entries:
        code.notes.append("has no .entry, so it is found by key only")
    return [code]


class _Program:
    """Functions and shared variables, each numbered in the order of its declaration."""

    def __init__(self) -> None:
        self._variables: list[Arg] = []
        self._globals: dict[str, int] = {}
        self._functions: dict[str, int] = {}
        self._bodies: list[tuple[range, str]] = []

    def _add_variables(self, text: str) -> range:
        first = len(self._variables)
        self._variables += _shared_variables(text)
        return range(first, len(self._variables))

    def declare(self, text: str) -> None:
        self._globals.update((self._variables[n].name, n) for n in self._add_variables(text))

    def define(self, name: str, body: str) -> None:
        self._functions[name] = len(self._bodies)
        self._bodies.append((self._add_variables(body), body))

    def set_shared_bytes(self, kernels: list[Kernel]) -> bool:
        """Counts the variables of each kernel and of all that it calls, if that is feasible."""
        if not self._variables:
            return True
        calls, uses = {}, {}
        for function, (own, body) in enumerate(self._bodies):
            names = {name[0] for name in _NAME.finditer(body)}
            calls[function] = [self._functions[n] for n in names if n in self._functions]
            uses[function] = [*own, *(self._globals[n] for n in names if n in self._globals)]
        functions = [self._functions[kernel.name] for kernel in kernels]
        reached = call_graph.reached(functions, calls, uses)
        if reached is None:
            return False
        sizes: dict[int, int] = {}
        for kernel, function in zip(kernels, functions):
            numbers, own = reached[function], self._bodies[function][0]
            if own or id(numbers) not in sizes:
                # ptxas puts a kernel's own first, and then the others as they were declared.
                order = [*own, *(n for n in numbers if n not in own)]
                sizes[id(numbers)] = _lay_out([self._variables[n] for n in order])[-1]
            kernel.shared_bytes = sizes[id(numbers)]
        return True


def _kernel(entry: re.Match[str], target: str) -> Kernel:
    kernel = Kernel(entry[1], target)
    args = [_variable(text) for text in (entry[2] or "").split(",") if text.strip()]
    *offsets, kernel.args_size = _lay_out(args)
    kernel.args = tuple(arg._replace(offset=offset) for arg, offset in zip(args, offsets))
    if limit := _dimensions("maxntid", entry[3]):
        kernel.max_workgroup_size = u32(math.prod(limit), ".maxntid")
    if required := _dimensions("reqntid", entry[3]):
        kernel.workgroup_size = required
        kernel.max_workgroup_size = u32(math.prod(required), ".reqntid")
    return kernel


def _shared_variables(text: str) -> list[Arg]:
    variables = []
    for declaration in _SHARED.findall(text) if ".shared" in text else ():
        # The further names of a list share the first one's type.
        first, *others = declaration.split(",")
        variables.append(_variable(first))
        type = first[: first.rfind(variables[-1].name)][:200]
        variables += [_variable(f"{type} {other}") for other in others]
    return variables


def _variable(declaration: str) -> Arg:
    """A declared variable, with its alignment in `offset` until it is laid out."""
    declaration = declaration.strip()[:4096]
    if opaque := re.search(r"\.((?:tex|surf|sampler)ref)\s+([\w$%]+)", declaration):
        return Arg(opaque[2], opaque[1], opaque[1], offset=8, size=8)
    match = _VARIABLE.search(declaration)
    if not match:
        raise malformed(f"the PTX declaration '{declaration[:80]}'")
    vector = re.search(r"\.v([248])\b", declaration)
    element = int(match[2]) // 8 * (2 if match[3] else 1) * (int(vector[1]) if vector else 1)
    count = math.prod(int(n or 0) for n in re.findall(r"\[\s*(\d*)\s*\]", match[5]))
    # After .ptr, .align describes what is pointed at.
    own, pointer, _ = declaration.partition(".ptr")
    stated = _ALIGN.search(own)
    return Arg(
        match[4],
        "global_buffer" if pointer else "by_value",
        match[1] + (f"[{count}]" if match[5] else ""),
        offset=max(int(stated[1]) if stated else element, 1),
        size=u32(element * count, "a variable's size"),
    )


def _lay_out(variables: list[Arg]) -> list[int]:
    """Each one's offset, and then the end."""
    offsets, end = [], 0
    for variable in variables:
        if variable.size:  # An unsized shared array is sized at launch.
            end += -end % variable.offset
        offsets.append(end)
        end += variable.size
    return [*offsets, u32(end, "the size of the variables")]


def _dimensions(directive: str, text: str) -> tuple[int, ...]:
    match = re.search(
        rf"\.{directive}\s+(\d{{1,9}})(?:\s*,\s*(\d{{1,9}}))?(?:\s*,\s*(\d{{1,9}}))?", text
    )
    return tuple(int(n or 1) for n in match.groups()) if match else ()
