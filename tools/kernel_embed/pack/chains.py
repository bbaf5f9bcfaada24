"""Delta chains: each blob is compressed against a few similar ones. docs/storage.md has the trade."""

from __future__ import annotations

import re
import zlib
from collections import Counter

from .schema import MAX_CHAIN

# A blob's bases, and theirs, are at most this many bytes. It bounds the cost of a first use.
BUDGET = 2 << 20

# Some blobs have few features. Their ends tell identical and tiny ones at least.
_END = 32
# So that depth still counts between bases that miss nothing.
_FLOOR = 0.01


class _Effort:
    """How widely to search.

    A blob's features are the strings of some `length` that begin with one of `starts`, so they
    survive a shift. The `voted` most similar blobs are candidates, and so are the bases of the first
    `followed`. Without a `depth_penalty`, chains would use up the budget at once and halve the ratio.
    """

    def __init__(
        self,
        *,
        starts: bytes,
        length: int,
        most_bases: int,
        voted: int,
        followed: int,
        depth_penalty: float,
        least_budget: int,
    ) -> None:
        self.feature = re.compile(b"[%s].{%d}" % (re.escape(starts), length - 1), re.S)
        self.most_bases = most_bases
        self.voted = voted
        self.followed = followed
        self.depth_penalty = depth_penalty
        self.least_budget = least_budget

    def budget_for(self, size: int) -> int:
        """Smaller blobs can make do with less, and then load sooner."""
        return min(max(self.least_budget, 16 * size), BUDGET)


_USUAL = _Effort(
    starts=b"\x0b\x3b\x59\x77\x95\xbf\xd1",
    length=32,
    most_bases=3,
    voted=8,
    followed=2,
    depth_penalty=0.5,
    least_budget=BUDGET // 2,
)
# From this level on zstd itself is slow, and a wider search costs little more.
_THOROUGH_FROM = 16
_THOROUGH = _Effort(
    starts=bytes(range(3, 256, 8)),
    length=16,
    most_bases=5,
    voted=24,
    followed=8,
    depth_penalty=0.25,
    least_budget=BUDGET,
)


class Planner:
    """Chooses bases among the blobs that it has seen. Each blob costs the same, however many came."""

    def __init__(self, level: int) -> None:
        self._effort = _THOROUGH if level >= _THOROUGH_FROM else _USUAL
        self._features: list[frozenset[int]] = []
        self._sizes: list[int] = []
        # Each blob with all that it depends on.
        self._chains: list[frozenset[int]] = []
        self._last_with: dict[int, int] = {}

    def add(self, data: bytes) -> list[int]:
        """The numbers of the earlier blobs to compress this one against, the most similar last."""
        features = frozenset(
            map(zlib.crc32, [*self._effort.feature.findall(data), data[:_END], data[-_END:]])
        )
        bases, chain = self._choose(features, self._effort.budget_for(len(data)))
        number = len(self._sizes)
        self._features.append(features)
        self._sizes.append(len(data))
        self._chains.append(chain | {number})
        self._last_with.update(dict.fromkeys(features, number))
        return bases[::-1]

    def _candidates(self, features: frozenset[int]) -> list[int]:
        """The blobs that last had most of these features, and what the best of them depend on."""
        votes = Counter(map(self._last_with.__getitem__, self._last_with.keys() & features))
        voted = sorted(votes, key=lambda number: (-votes[number], number))[: self._effort.voted]
        return sorted(set(voted).union(*(self._chains[n] for n in voted[: self._effort.followed])))

    def _choose(self, features: frozenset[int], budget: int) -> tuple[list[int], frozenset[int]]:
        candidates = self._candidates(features)
        bases: list[int] = []
        chain: frozenset[int] = frozenset()
        uncovered, cost = features, float("inf")
        while len(bases) < self._effort.most_bases:
            options = []
            for number in candidates:
                longer = chain | self._chains[number]
                spent = sum(map(self._sizes.__getitem__, longer))
                if number not in bases and spent <= budget and len(longer) < MAX_CHAIN:
                    missed = len(uncovered - self._features[number]) / len(features)
                    depth = max(spent / budget, len(longer) / MAX_CHAIN)
                    options.append(
                        ((missed + _FLOOR) / (1 - self._effort.depth_penalty * depth), number)
                    )
            if not options or min(options)[0] >= cost:
                break
            cost, number = min(options)
            bases.append(number)
            chain |= self._chains[number]
            uncovered -= self._features[number]
        return bases, chain
