"""Measures each kernel's own code in one image, for listing the largest kernels."""

from __future__ import annotations

import re

from ..model import decode
from .binary import Bytes
from .elf import Elf
from .nvidia.cubin import UNSTORED
from .text import top_level, without_comments

_ENTRY = re.compile(r"\.entry\s+([\w$%]+)[^;]*$")


def of(format: str, data: Bytes) -> dict[str, int]:
    """The code size of each kernel, by name. Empty for a format whose code we do not measure."""
    if format == "cubin":
        sections = Elf(data, UNSTORED).sections_by_name().items()
        return {decode(name[6:]): each.size for name, each in sections if name[:6] == b".text."}
    if format == "hsa":
        sizes = Elf(data).symbol_sizes()
        return {decode(name): size for name, size in sizes.items() if name + b".kd" in sizes}
    if format == "ptx":
        blocks = top_level(without_comments(data))
        return {m[1]: len(body) for head, body in blocks if (m := _ENTRY.search(head[-65536:]))}
    return {}
