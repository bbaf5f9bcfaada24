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
OUTSIDE = "outside the key prefix"


class KernelsByName:
    """The kernels of a map's entries, under each of their names and aliases."""

    def __init__(self, entries: list[Entry]) -> None:
        self._named: dict[str, list[tuple[Entry, Kernel]]] = {}
        for entry in entries:
            for kernel in entry.kernels:
                for name in (kernel.name, *kernel.aliases):
                    self._named.setdefault(name, []).append((entry, kernel))

    def names(self, key_prefix: str) -> list[str]:
        return sorted(
            name
            for name, kernels in self._named.items()
            if any(entry.key.startswith(key_prefix) for entry, _ in kernels)
        )

    def judge(self, name: str, device: str, key_prefix: str) -> list[Candidate]:
        """The verdict on each of the kernels of one name, in the entries' order."""
        kernels, target = self._named.get(name, []), Target(device)
        ranks = [
            rank(Target(kernel.target), target)
            if entry.key.startswith(key_prefix)
            else (0, OUTSIDE)
            for entry, kernel in kernels
        ]
        scores = [score for score, _ in ranks]
        best = max(scores, default=0)
        top = CHOSEN if scores.count(best) == 1 else TIED
        return [
            Candidate(entry, kernel, reason or (top if score == best else OUTRANKED))
            for (entry, kernel), (score, reason) in zip(kernels, ranks)
        ]


def explain(name: str, device: str, candidates: list[Candidate]) -> str:
    """The text of Map::explain, to the letter."""
    if not candidates:
        return f"no kernel is named '{name}'"
    verdicts = {candidate.verdict for candidate in candidates}
    if CHOSEN in verdicts:
        outcome = "resolves"
    else:
        outcome = "is ambiguous" if TIED in verdicts else "has no code that runs there"
    lines = [f"  {entry.key} ({kernel.target}): {verdict}" for entry, kernel, verdict in candidates]
    return "\n".join([f"'{name}' on '{device}' {outcome}:", *lines])
