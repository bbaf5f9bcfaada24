"""Metal Shading Language source. It is not preprocessed: kernels that macros make go unseen."""

from __future__ import annotations

import re

from ..model import Arg, Code, Kernel
from .text import cut_short, top_level, without_comments

_STAGES = "kernel|vertex|fragment"
_MARKS = re.compile(rf"<metal_\w+>|\busing\s+namespace\s+metal\b|\[\[\s*(?:{_STAGES})\s*\]\]")
_DIRECTIVE = re.compile(r"^[ \t]*#(?:[^\n\\]|\\.)*", re.M | re.S)
_ATTRIBUTE = re.compile(r"\[\[[^\[\]]*\]\]")
_STAGE = re.compile(rf"\b(?:{_STAGES})\b")
_HOST_NAME = re.compile(r'\bhost_name\s*\(\s*"([^"]+)"\s*\)')
_MAX_THREADS = re.compile(r"\bmax_total_threads_per_threadgroup\s*\(\s*(\d{1,9})\s*\)")
_BINDING = re.compile(r"\b(buffer|texture|sampler|threadgroup)\s*\(\s*(\d{1,9})\s*\)")
_NAMESPACE = re.compile(r"\bnamespace\s+([\w:]+)\s*$")
_MAX_NAMESPACE_DEPTH = 32


def recognises(text: str) -> bool:
    # OpenCL C has `kernel void` too, but neither attributes nor the address space `device`.
    is_like_metal = re.search(r"\bkernel\s+void\s", text) and re.search(r"\[\[|\bdevice\s", text)
    return bool(_MARKS.search(text) or is_like_metal)


def read(data: bytes, codec: object) -> list[Code]:
    text = _DIRECTIVE.sub("", without_comments(data))
    # Both branches of an #if may define a kernel.
    kernels = {kernel.name: kernel for kernel in _kernels(text, "", 0)}
    code = Code("metal", data, (), list(kernels.values()))
    if not kernels:
        code.notes.append("shows no kernel; name those that macros make in an info file")
    return [code]


def _kernels(text: str, scope: str, depth: int) -> list[Kernel]:
    found: list[Kernel | None] = []
    for head, body in top_level(text):
        *declarations, definition = head.split(";")
        # Of mere declarations, only a template's named instantiation is a function of the library.
        found += [_kernel(d, scope) for d in declarations if _HOST_NAME.search(d)]
        namespace = _NAMESPACE.search(definition[-200:])
        if not body:
            if _STAGE.search(definition):
                raise cut_short("a kernel's declaration")
        elif namespace and depth < _MAX_NAMESPACE_DEPTH:
            found += _kernels(body[1:-1], f"{scope}{namespace[1]}::", depth + 1)
        elif not re.search(r"\btemplate\s*<\s*[^\s>]", definition):
            found.append(_kernel(definition, scope))
    return [kernel for kernel in found if kernel]


def _kernel(declaration: str, scope: str) -> Kernel | None:
    # Blanking attributes in place hides their parentheses and keeps positions.
    bare = _ATTRIBUTE.sub(lambda match: " " * len(match[0]), declaration)
    start = bare.find("(")
    front = declaration[: max(start, 0)]
    host_name = _HOST_NAME.search(front)
    words = re.findall(r"\w+", bare[: len(front)])
    if not words or not (_STAGE.search(front) or host_name):
        return None
    kernel = Kernel(host_name[1] if host_name else scope + words[-1], "metal")
    if limit := _MAX_THREADS.search(front):
        kernel.max_workgroup_size = int(limit[1])
    args: list[Arg] = []
    for begin, end in _parameters(bare, start + 1):
        if arg := _arg(declaration[begin:end], bare[begin:end], args):
            args.append(arg)
    kernel.args = tuple(args)
    return kernel


def _parameters(text: str, start: int) -> list[tuple[int, int]]:
    spans, depth = [], 0
    for match in re.compile(r"[(<,>)]").finditer(text, start):
        if match[0] in ",)" and not depth:
            spans.append((start, match.start()))
            start = match.end()
            if match[0] == ")":
                break
        else:
            depth += (match[0] in "(<") - (match[0] in ">)")
    return spans


def _arg(parameter: str, bare: str, earlier: list[Arg]) -> Arg | None:
    """None for what the GPU supplies, such as thread_position_in_grid."""
    words = list(re.finditer(r"\w+", bare))
    if len(words) < 2:
        return None
    name, type = words[-1][0], " ".join(bare[: words[-1].start()].split())
    if stated := _BINDING.search(parameter):
        return Arg(name, stated[1], type, binding=int(stated[2]))
    implied = re.search(r"\b(?:(device|constant)\b|(threadgroup|sampler|texture))", type)
    if not implied or parameter != bare:
        return None
    # With no attribute, a resource takes the first free index of its kind.
    kind = implied[2] or "buffer"
    taken = {arg.binding for arg in earlier[:256] if arg.kind == kind}
    return Arg(name, kind, type, binding=min(set(range(len(taken) + 1)) - taken))
