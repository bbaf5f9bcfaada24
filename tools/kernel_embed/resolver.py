"""Chooses a kernel for a device, as Map::resolve does in C++."""

from __future__ import annotations

from typing import NamedTuple

from .arch import Target, rank
from .model import Entry, Kernel


class Candidate(NamedTuple):
    """`verdict` is "chosen", or why not."""

    entry: Entry
    kernel: Kernel
    verdict: str


CHOSEN = "chosen"
TIED = "ties with another; a key prefix picks one"
OUTRANKED = "runs, but another suits the device better"


def resolve_all(
    entries: list[Entry], device: str, key_prefix: str = ""
) -> dict[str, list[Candidate]]:
    """Every kernel name and alias, with the verdict on each kernel that has it."""
    target = Target(device)
    ranked: dict[str, list[tuple[Entry, Kernel, int, str]]] = {}
    for entry in entries:
        for kernel in entry.kernels if entry.key.startswith(key_prefix) else ():
            score, reason = rank(Target(kernel.target), target)
            for name in (kernel.name, *kernel.aliases):
                ranked.setdefault(name, []).append((entry, kernel, score, reason))
    verdicts = {}
    for name, rows in sorted(ranked.items()):
        best = max(score for _, _, score, _ in rows)
        top = CHOSEN if sum(score == best for _, _, score, _ in rows) == 1 else TIED
        verdicts[name] = [
            Candidate(entry, kernel, reason or (top if score == best else OUTRANKED))
            for entry, kernel, score, reason in rows
        ]
    return verdicts
