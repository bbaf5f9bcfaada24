"""NVIDIA PTX. Its arch is the virtual one, compute_XY, because it also runs on later devices."""

from __future__ import annotations

import math
import re

from ..errors import malformed
from ..model import Arg, Code, Kernel
from .binary import u32
from .text import cut_short, top_level, without_comments

_VERSION = re.compile(r"\s*(?:#[^\n]*\n\s*)*\.version\s+\d")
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


def recognises(text: str) -> bool:
    return bool(_VERSION.match(text))


def read(data: bytes, codec: object) -> list[Code]:
    text = without_comments(data)
    version = _TARGET.search(text)
    if not version:
        raise malformed("PTX with no .target")
    target = f"compute_{version[1]}"
    entries = []
    shared: dict[str, Arg] = {}
    # For each function, its own shared variables and the names that it mentions.
    functions: dict[str, tuple[list[Arg], set[str]]] = {}
    for head, body in top_level(_PRAGMA.sub("", text)):
        shared.update((variable.name, variable) for variable in _shared_variables(head))
        # What ends in a semicolon only declares a function.
        declaration = head.rpartition(";")[2]
        if not body and _UNFINISHED.search(declaration):
            raise cut_short("a function's declaration")
        if match := _ENTRY.search(declaration):
            entries.append(match)
        if match := match or _FUNCTION.search(declaration):
            functions[match[1]] = (_shared_variables(body), set(_NAME.findall(body)))
    kernels = [_kernel(e, target, _reachable_shared(e[1], functions, shared)) for e in entries]
    code = Code("ptx", data, (target,), kernels)
    if not kernels:
        code.notes.append("has no .entry, so it is found by key only")
    return [code]


def _reachable_shared(
    entry: str, functions: dict[str, tuple[list[Arg], set[str]]], shared: dict[str, Arg]
) -> list[Arg]:
    """The shared variables of a kernel and of all that it calls."""
    variables, seen, pending = [], {entry}, [entry]
    while pending:
        own, names = functions[pending.pop()]
        variables += own
        for name in sorted(n for n in names if n not in seen and (n in shared or n in functions)):
            seen.add(name)
            if name in shared:
                variables.append(shared[name])
            else:
                pending.append(name)
    return variables


def _kernel(entry: re.Match[str], target: str, shared: list[Arg]) -> Kernel:
    kernel = Kernel(entry[1], target)
    args = [_variable(text) for text in (entry[2] or "").split(",") if text.strip()]
    kernel.args_size = _lay_out(args)
    kernel.args = tuple(args)
    kernel.shared_bytes = _lay_out([Arg(offset=v.offset, size=v.size) for v in shared])
    if limit := _dimensions("maxntid", entry[3]):
        kernel.max_workgroup_size = u32(math.prod(limit), ".maxntid")
    if required := _dimensions("reqntid", entry[3]):
        kernel.workgroup_size = required
        kernel.max_workgroup_size = u32(math.prod(required), ".reqntid")
    return kernel


def _shared_variables(text: str) -> list[Arg]:
    variables = []
    for declaration in _SHARED.findall(text):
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


def _lay_out(variables: list[Arg]) -> int:
    end = 0
    for variable in variables:
        if variable.size:  # An unsized shared array is sized at launch.
            end += -end % variable.offset
        variable.offset = end
        end = u32(end + variable.size, "the size of the variables")
    return end


def _dimensions(directive: str, text: str) -> tuple[int, ...]:
    match = re.search(
        rf"\.{directive}\s+(\d{{1,9}})(?:\s*,\s*(\d{{1,9}}))?(?:\s*,\s*(\d{{1,9}}))?", text
    )
    return tuple(int(n or 1) for n in match.groups()) if match else ()
