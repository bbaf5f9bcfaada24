"""The cases of tests/data/matching.txt."""

from typing import NamedTuple

from tests.support import DATA


class Case(NamedTuple):
    device: str
    targets: list  # Of (target, mark).
    outcome: str


def _case(line):
    device, targets, outcome = (field.strip() for field in line.split("|"))
    return Case(
        device, [(t.lstrip("!?"), t[0] if t[0] in "!?" else "") for t in targets.split()], outcome
    )


def lines(name):
    return [line for line in (DATA / name).read_text().splitlines() if line[:1] not in "#"]


CASES = list(map(_case, lines("matching.txt")))
