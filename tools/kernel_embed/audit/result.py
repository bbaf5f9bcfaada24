"""What an audit found in one binary."""

from __future__ import annotations

from typing import NamedTuple

from .. import needs
from .binary import Binary
from .verdicts import Verdict


class BinaryResult(NamedTuple):
    binary: Binary
    verdicts: dict[str, Verdict]

    def oldest(self) -> dict[str, str]:
        """For each runtime, the oldest version that loads all of the code."""
        return needs.highest(image for entry in self.binary.entries() for image in entry.images)

    def largest(self, count: int) -> list[tuple[str, int]]:
        """The `count` largest kernels and their code sizes, summed over all archs and copies."""
        totals: dict[str, int] = {}
        for (name, _), sizes in self.binary.kernel_sizes.items():
            totals[name] = totals.get(name, 0) + sum(sizes)
        return sorted(totals.items(), key=lambda item: (-item[1], item[0]))[:count]

    def duplicates(self) -> tuple[int, int]:
        """How many kernels have several copies for one arch, and the size of the extra copies."""
        copies = {key: each for key, each in self.binary.kernel_sizes.items() if len(each) > 1}
        return len({name for name, _ in copies}), sum(sum(s) - max(s) for s in copies.values())
