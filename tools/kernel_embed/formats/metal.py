"""Metal Shading Language source. It is not preprocessed: kernels that macros make go unseen."""

from __future__ import annotations

import itertools
import re

from ..errors import InputError
from ..model import Arg, Code, Kernel
from .text import cut_short, top_level, without_comments

_STAGES = "kernel|vertex|fragment"
_MARKS = re.compile(rf"<metal_\w+>|\busing\s+namespace\s+metal\b|\[\[\s*(?:{_STAGES})\s*\]\]")
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w*)(?:[^\n\\]|\\.)*", re.M | re.S)
_CONSTANT = re.compile(r"(?:#[ \t]*define\s+(\w+)[ \t]|\b(\w+)\s*=)\s*(\d{1,9})u?[ \t]*[,;}\n]")
_ATTRIBUTE = re.compile(r"\[\[[^\[\]]*\]\]|\b__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)")
_STAGE = re.compile(rf"\b(?:{_STAGES})\b")
_HOST_NAME = re.compile(r'\bhost_name\s*\(\s*"([^"]+)"\s*\)')
_MAX_THREADS = re.compile(r"\bmax_total_threads_per_threadgroup\s*\(\s*(\d{1,9})\s*\)")
_BINDING = re.compile(r"\b(buffer|texture|sampler|threadgroup)\s*\(([^()]*)")
_IMPLIED_KIND = re.compile(r"\b(?:(device|constant)\b|(threadgroup|sampler|texture))")
_NAMESPACE = re.compile(r"\bnamespace\b\s*([\w:]*)\s*$")
_MAX_NAMESPACE_DEPTH = 32
_UNBOUND = -1


def recognises(text: str) -> bool:
    # OpenCL C has `kernel void` too, but neither attributes nor the address space `device`.
    is_like_metal = re.search(r"\bkernel\s+void\s", text) and re.search(r"\[\[|\bdevice\s", text)
    return bool(_MARKS.search(text) or is_like_metal)


def read(data: bytes, codec: object) -> list[Code]:
    text = without_comments(data)
    parser = _Parser(text)
    try:
        found = parser.kernels(_DIRECTIVE.sub("", text), "", 0)
    except InputError:
        # Each branch of an #if may open the same block.
        found = parser.kernels(_first_branches(text), "", 0)
    # Or each may define the same kernel.
    code = Code("metal", data, (), list({kernel.name: kernel for kernel in found}.values()))
    if not found:
        code.notes.append("shows no kernel; name those that macros make in an info file")
    if parser.unknown:
        names = ", ".join(sorted(parser.unknown))
        code.notes.append(f"cannot tell the bindings {names}; they are 0 unless an info file says")
    return [code]


def _first_branches(text: str) -> str:
    first, *rest = _DIRECTIVE.split(text)
    kept, depth, skipping_from = [first], 0, 0
    for directive, following in zip(rest[::2], rest[1::2]):
        if directive.startswith("if"):
            depth += 1
        elif directive.startswith("el"):
            skipping_from = skipping_from or depth
        elif directive == "endif":
            skipping_from = 0 if skipping_from == depth else skipping_from
            depth -= 1
        if not skipping_from:
            kept.append(following)
    return "".join(kept)


class _Parser:
    def __init__(self, text: str) -> None:
        self._constants = {macro or name: int(n) for macro, name, n in _CONSTANT.findall(text)}
        self.unknown: set[str] = set()

    def kernels(self, text: str, scope: str, depth: int) -> list[Kernel]:
        found: list[Kernel | None] = []
        for head, body in top_level(text):
            *declarations, definition = head.split(";")
            # Of mere declarations, only a template's named instantiation is in the library.
            found += [self._kernel(d, scope) for d in declarations if _HOST_NAME.search(d)]
            namespace = _NAMESPACE.search(definition[-200:])
            if not body:
                if _STAGE.search(definition):
                    raise cut_short("a kernel's declaration")
            elif namespace and depth < _MAX_NAMESPACE_DEPTH:
                inner = f"{scope}{namespace[1]}::" if namespace[1] else scope
                found += self.kernels(body[1:-1], inner, depth + 1)
            elif not re.search(r"\btemplate\s*<\s*[^\s>]", definition):
                found.append(self._kernel(definition, scope))
        return [kernel for kernel in found if kernel]

    def _kernel(self, declaration: str, scope: str) -> Kernel | None:
        # Blanking attributes in place hides their parentheses and keeps positions.
        bare = _ATTRIBUTE.sub(lambda match: " " * len(match[0]), declaration)
        host_name = _HOST_NAME.search(declaration)
        mark = _STAGE.search(declaration) or host_name
        start = bare.find("(", mark.end()) if mark else -1
        if host_name:
            kernel = Kernel(host_name[1], "metal")
        elif mark and start >= 0 and (words := re.findall(r"\w+", bare[mark.end() : start])):
            kernel = Kernel(scope + words[-1], "metal")
        else:
            return None
        if limit := _MAX_THREADS.search(declaration):
            kernel.max_workgroup_size = int(limit[1])
        spans = _parameters(bare, start + 1) if start >= 0 else []
        args = [self._arg(declaration[begin:end], bare[begin:end]) for begin, end in spans]
        kernel.args = _bind([arg for arg in args if arg])
        return kernel

    def _arg(self, parameter: str, bare: str) -> Arg | None:
        """None for what the GPU supplies, such as thread_position_in_grid."""
        words = list(re.finditer(r"\w+", bare.partition("[")[0]))
        if len(words) < 2:
            return None
        name, type = words[-1][0], " ".join(bare[: words[-1].start()].replace("(", "").split())
        if stated := _BINDING.search(parameter):
            index = stated[2].strip()
            is_number = re.fullmatch(r"[0-9]{1,9}", index)
            binding = int(index) if is_number else self._constants.get(index)
            if binding is None:
                self.unknown.add(index)
            return Arg(name, stated[1], type, binding=binding or 0)
        implied = _IMPLIED_KIND.search(type)
        if not implied or parameter != bare:
            return None
        return Arg(name, implied[2] or "buffer", type, binding=_UNBOUND)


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


def _bind(args: list[Arg]) -> tuple[Arg, ...]:
    """With no attribute, a resource takes the first free index of its kind."""
    taken = {(arg.kind, arg.binding) for arg in args}
    indexes = {arg.kind: itertools.count() for arg in args}
    for arg in args:
        if arg.binding == _UNBOUND:
            arg.binding = next(n for n in indexes[arg.kind] if (arg.kind, n) not in taken)
    return tuple(args)
