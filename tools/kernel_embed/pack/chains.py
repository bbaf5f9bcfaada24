"""Delta chains: each blob is compressed against a few similar ones. docs/storage.md has the trade."""

from __future__ import annotations

import re
import zlib
from collections import Counter

from .schema import MAX_CHAIN

# A blob's bases, and theirs, are at most this many bytes. It bounds the cost of a first use.
BUDGET = 2 << 20

# A blob's features are the strings that start at any of these bytes, so they survive a shift.
_FEATURE = re.compile(rb"[\x0b\x3b\x59\x77\x95\xbf\xd1].{31}", re.S)
# Some blobs have few of those bytes. Their ends tell identical and tiny ones at least.
_END = 32

# Always taking the most similar base would use up the budget at once, and halve the ratio.
_DEPTH_PENALTY = 0.5
_FLOOR = 0.01


class Planner:
    """Chooses bases among the blobs that it has seen. Each blob costs the same, however many came."""

    def __init__(self, level: int) -> None:
        # Where zstd itself is slow, a wider search costs little more.
        self._most_bases, self._voted, self._followed = (4, 24, 8) if level > 15 else (3, 8, 2)
        self._features: list[frozenset[int]] = []
        self._sizes: list[int] = []
        # Each blob with all that it depends on.
        self._chains: list[frozenset[int]] = []
        self._last_with: dict[int, int] = {}

    def add(self, data: bytes) -> list[int]:
        """The numbers of the earlier blobs to compress this one against, the most similar last."""
        features = frozenset(map(zlib.crc32, [*_FEATURE.findall(data), data[:_END], data[-_END:]]))
        bases, chain = self._choose(features)
        number = len(self._sizes)
        self._features.append(features)
        self._sizes.append(len(data))
        self._chains.append(chain | {number})
        self._last_with.update(dict.fromkeys(features, number))
        return bases[::-1]

    def _candidates(self, features: frozenset[int]) -> list[int]:
        """The blobs that last had most of these features, and what the best of them depend on."""
        votes = Counter(map(self._last_with.__getitem__, self._last_with.keys() & features))
        voted = sorted(votes, key=lambda number: (-votes[number], number))[: self._voted]
        return sorted(set(voted).union(*(self._chains[n] for n in voted[: self._followed])))

    def _choose(self, features: frozenset[int]) -> tuple[list[int], frozenset[int]]:
        candidates = self._candidates(features)
        bases: list[int] = []
        chain: frozenset[int] = frozenset()
        uncovered, cost = features, float("inf")
        while len(bases) < self._most_bases:
            options = []
            for number in candidates:
                longer = chain | self._chains[number]
                spent = sum(map(self._sizes.__getitem__, longer))
                if number not in bases and spent <= BUDGET and len(longer) < MAX_CHAIN:
                    missed = len(uncovered - self._features[number]) / len(features)
                    depth = max(spent / BUDGET, len(longer) / MAX_CHAIN)
                    options.append(((missed + _FLOOR) / (1 - _DEPTH_PENALTY * depth), number))
            if not options or min(options)[0] >= cost:
                break
            cost, number = min(options)
            bases.append(number)
            chain |= self._chains[number]
            uncovered -= self._features[number]
        return bases, chain
