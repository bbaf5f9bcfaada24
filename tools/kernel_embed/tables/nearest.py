"""Suggests what a wrong name should have been."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterable

_FIRST_REACH, _LEAST_REACH = 4096, 4


class Nearest:
    """A pool of right names.

    A mistake leaves a name's start or its end alone, so the right one lies close by when the pool
    is sorted forwards or backwards. The reach shrinks with each question: a few mistakes get a wide
    search, and a table that is all wrong still takes linear time.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._forwards = sorted(names)
        self._backwards = sorted(name[::-1] for name in self._forwards)
        self._trigrams: dict[str, set[str]] = {}
        self._asked = 0

    def to(self, wrong: str) -> str:
        """Empty if the pool is."""
        self._asked += 1
        reach = max(_FIRST_REACH // self._asked, _LEAST_REACH)
        close = []
        for names, step in ((self._forwards, 1), (self._backwards, -1)):
            at = bisect(names, wrong[::step])
            close += [name[::step] for name in names[max(at - reach, 0) : at + reach]]
        wanted = _trigrams(wrong)

        def distance(name: str) -> tuple[float, int, str]:
            if name not in self._trigrams:
                self._trigrams[name] = _trigrams(name)
            own = self._trigrams[name]
            return len(wanted ^ own) / (len(wanted) + len(own)), abs(len(name) - len(wrong)), name

        return min(set(close), key=distance, default="")


def _trigrams(name: str) -> set[str]:
    padded = f"  {name.lower()}  "
    return {padded[at : at + 3] for at in range(len(padded) - 2)}
