"""Delta chains: each blob is compressed against a few similar ones, called its bases.

docs/guides/compression.md describes the trade-offs.
"""

from __future__ import annotations

import re
import zlib
from bisect import bisect_left
from collections import Counter
from typing import NamedTuple

from .schema import MAX_CHAIN

# The limit on the total size of a blob's direct and indirect bases. It bounds the cost of a first
# use.
BUDGET = 2 << 20

# Some blobs have few features, so this many bytes at each end count as features too. That is enough
# to match identical blobs and tiny ones.
_END = 32
# Added to the share of features missed, so that chain depth still decides between bases that miss
# none.
_FLOOR = 0.01


class _Effort:
    """How widely to search for bases.

    A blob's features are its substrings of `length` bytes that begin with a byte in `starts`, so
    they do not change when the content shifts. The candidates are the `voted` most similar blobs,
    and the bases of the best `followed` of them. Without a `depth_penalty`, chains would use up the
    budget early and compress worse.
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
        """Smaller blobs need less of a budget, and a shorter chain makes them load sooner."""
        return min(max(self.least_budget, 16 * size), BUDGET)


_USUAL = _Effort(
    starts=b"\x0b\x3b\x59\x77\x95",
    length=24,
    most_bases=3,
    voted=8,
    followed=4,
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


def _effort(level: int) -> _Effort:
    return _THOROUGH if level >= _THOROUGH_FROM else _USUAL


class Outline(NamedTuple):
    """Everything that the planner needs to know about a blob."""

    size: int
    features: list[int]
    """The hashes of its features, each once."""


def outline(data: bytes, level: int) -> Outline:
    features = [*_effort(level).feature.findall(data), data[:_END], data[-_END:]]
    return Outline(len(data), list(set(map(zlib.crc32, features))))


class Planner:
    """Chooses bases among the blobs seen so far.

    The cost per blob does not grow with their count.
    """

    def __init__(self, level: int) -> None:
        self._effort = _effort(level)
        # Features get ids in the order in which they first appear. For each blob, `_id_limits` has
        # the next free id after it was added, so the blob has no feature from that id on.
        self._feature_ids: dict[int, int] = {}
        self._id_limits: list[int] = []
        self._features: list[frozenset[int]] = []
        self._sizes: list[int] = []
        # For each blob, its chain (the blob and everything it depends on) and the chain's size.
        self._chains: list[frozenset[int]] = []
        self._chain_sizes: list[int] = []
        self._last_with: dict[int, int] = {}

    def add(self, blob: Outline) -> list[int]:
        """The numbers of the earlier blobs to compress this one against, the most similar last."""
        ids = self._feature_ids
        features = frozenset([ids.setdefault(each, len(ids)) for each in blob.features])
        bases, chain = self._choose(features, self._effort.budget_for(blob.size))
        number = len(self._sizes)
        self._id_limits.append(len(ids))
        self._features.append(features)
        self._sizes.append(blob.size)
        self._chains.append(chain | {number})
        self._chain_sizes.append(self._size_of(self._chains[number]))
        self._last_with.update(dict.fromkeys(features, number))
        return bases[::-1]

    def _size_of(self, chain: frozenset[int]) -> int:
        return sum(map(self._sizes.__getitem__, chain))

    def _candidates(self, known: set[int]) -> list[int]:
        """The blobs that were the last to have most of these features, and the best ones' bases."""
        votes = Counter(map(self._last_with.__getitem__, known))
        voted = sorted(sorted(votes), key=votes.__getitem__, reverse=True)[: self._effort.voted]
        return sorted(set(voted).union(*(self._chains[n] for n in voted[: self._effort.followed])))

    def _choose(self, features: frozenset[int], budget: int) -> tuple[list[int], frozenset[int]]:
        """This is the only serial part of packing, so it skips candidates that cannot win."""
        uncovered = self._last_with.keys() & features
        novel = len(features) - len(uncovered)
        candidates = [n for n in self._candidates(uncovered) if self._chain_sizes[n] <= budget]
        bases: list[int] = []
        chain: frozenset[int] = frozenset()
        cost = float("inf")
        while uncovered and len(bases) < self._effort.most_bases:
            spent, best = self._size_of(chain), None
            most_weight = self._weight(spent / budget, len(chain))
            ordered = sorted(uncovered)
            for number in reversed(candidates):
                # A candidate that misses more features than this cannot beat the best one so far.
                most_missing = (cost * most_weight - _FLOOR) * len(features) - novel
                too_new = len(ordered) - bisect_left(ordered, self._id_limits[number])
                if too_new > most_missing:
                    break  # The remaining candidates are older still.
                missing = len(uncovered - self._features[number])
                if missing > most_missing:
                    continue
                more = self._chains[number] - chain
                size, length = spent + self._size_of(more), len(chain) + len(more)
                if size <= budget and length < MAX_CHAIN and missing < len(uncovered):
                    missed = (novel + missing) / len(features) + _FLOOR
                    own_cost = missed / self._weight(size / budget, length)
                    if own_cost <= cost:
                        cost, best = own_cost, number
            if best is None:
                break
            bases.append(best)
            chain |= self._chains[best]
            uncovered -= self._features[best]
        return bases, chain

    def _weight(self, share_of_budget: float, blobs: int) -> float:
        """A weight that falls from 1 as a chain nears its limit on bytes or on blobs."""
        return 1 - self._effort.depth_penalty * max(share_of_budget, blobs / MAX_CHAIN)
