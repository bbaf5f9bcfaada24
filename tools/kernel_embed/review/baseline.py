"""A baseline: what callers rely on in each kernel, and nothing that a mere rebuild changes."""

from __future__ import annotations

import json
from collections.abc import Callable

from .. import files
from ..documents.kernels import read_all
from ..documents.reading import reading
from ..documents.values import typed
from ..formats.text import as_text
from ..model import ARG_NUMBERS, ARG_TEXTS, Entry, Kernel
from . import arguments, compare

VERSION = 1

# The kernels under each key.
Baseline = dict[str, list[Kernel]]


def of(entries: list[Entry]) -> Baseline:
    return {
        entry.key: sorted(map(_relied_on, entry.kernels), key=lambda k: (k.name, k.target))
        for entry in entries
        if entry.kernels
    }


def _relied_on(kernel: Kernel) -> Kernel:
    kept = Kernel(kernel.name, kernel.target)
    kept.aliases = kernel.aliases
    kept.args = tuple(arguments.passed(kernel))
    kept.private_bytes = kernel.private_bytes
    # Hidden arguments come and go with the compiler, and the buffer's size with them.
    kept.args_size = 0 if any(arg.is_hidden for arg in kernel.args) else kernel.args_size
    return kept


def dumps(baseline: Baseline) -> str:
    """JSON with a line for each file, kernel and argument."""
    lines = [
        f"{json.dumps(key)}: {_block('[]', list(map(_kernel_text, kernels)), 2)}"
        for key, kernels in baseline.items()
    ]
    fields = [f'"baseline_version": {VERSION}', f'"kernels": {_block("{}", lines, 1)}']
    return _block("{}", fields, 0) + "\n"


def _block(brackets: str, lines: list[str], depth: int) -> str:
    margin = "\n" + "  " * depth
    inside = ",".join(f"{margin}  {line}" for line in lines)
    return brackets[0] + (inside and inside + margin) + brackets[1]


def _kernel_text(kernel: Kernel) -> str:
    head = {"name": kernel.name, "target": kernel.target}
    head |= _stated(kernel, ("aliases", "args_size", "private_bytes"))
    args = [json.dumps(_stated(arg, ARG_TEXTS + ARG_NUMBERS)) for arg in kernel.args]
    return f'{json.dumps(head)[:-1]}, "args": {_block("[]", args, 3)}}}'


def _stated(value: object, names: tuple[str, ...]) -> dict[str, str]:
    return {name: getattr(value, name) for name in names if getattr(value, name)}


def read(path: str, update: str) -> Baseline | None:
    """None for a blank file. `update` is the command that writes it."""
    with reading(path, "baseline", VERSION, f"write it again with `{update}`") as document:
        if not document:
            return None
        by_key = typed(document["kernels"], dict, "kernels")
        return {key: read_all(kernels, key) for key, kernels in by_key.items()}


def may_replace(path: str) -> bool:
    """Whether the file is blank, or a baseline of any version, however damaged."""
    start = as_text(files.read_start(path, 1 << 16))
    return not start.strip() or '"baseline_version"' in start


def breaks(
    old: Baseline, new: Baseline, is_built: Callable[[str, Kernel], bool]
) -> tuple[list[str], int]:
    """A text for each kernel that no longer keeps to `old`, and how many kernels `old` lacks."""
    texts, added = [], 0
    for key in sorted(old.keys() | new.keys()):
        before, after = ([k for k in side.get(key, []) if is_built(key, k)] for side in (old, new))
        for was, now in compare.pairs(before, after):
            if not was:
                added += 1
            elif lines := _breaks(was, now) if now else ["is gone"]:
                texts.append("\n  ".join([f"'{was.name}' in {key} ({was.target}):", *lines]))
    return texts, added


def _breaks(was: Kernel, now: Kernel) -> list[str]:
    lines = [f"the alias '{alias}' is gone" for alias in was.aliases if alias not in now.aliases]
    if was.target != now.target:
        lines.append(str(compare.Fact("target", was.target, now.target)))
    lines += arguments.changes(was.args, now.args)
    if was.args_size and now.args_size and was.args_size != now.args_size:
        lines.append(str(compare.Fact("args_size", was.args_size, now.args_size)))
    if now.private_bytes and not was.private_bytes:
        lines.append(f"began to use scratch: {now.private_bytes:,} bytes")
    return lines
