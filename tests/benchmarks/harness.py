"""Runs and measures commands."""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
RUNTIME = ROOT / "rules/runtime"
CXX = ["g++", "-std=c++17", "-O2"]
COMMAND = [sys.executable, "-m", "kernel_embed"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


class Row(NamedTuple):
    """`ratio` is the reference's figure over ours, where more is better, and None for no ratio."""

    measure: str
    reference: str
    ours: str
    ratio: float = None


def use_installed_speed(work):
    """Gives the command cached bytecode, as pip does."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.update(PYTHONPATH=str(ROOT / "tools"), PYTHONPYCACHEPREFIX=str(work / "bytecode"))


def run(command, cwd=None):
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{' '.join(map(str, command[:8]))} failed:\n{result.stderr[-4000:]}")
    return result.stdout


def measure(*commands, cwd=None):
    """Wall time of the commands in turn, and the peak memory of any process. Needs GNU time."""
    with tempfile.NamedTemporaryFile("r") as report:
        start = time.perf_counter()
        for command in commands:
            run(["time", "-a", "-f", "%M", "-o", report.name, *command], cwd)
        return Cost(time.perf_counter() - start, max(map(int, report)) / 1024)


def medians(repeats, *contenders):
    """Takes turns, so that a change in the machine's load falls on all alike.

    Their order is shuffled, since a run is faster on memory that the run before has just freed.
    """
    costs, rng = {contender: [] for contender in contenders}, random.Random(1)
    for _ in range(repeats):
        for contender in rng.sample(contenders, len(contenders)):
            costs[contender].append(contender())
    return [Cost(*map(statistics.median, zip(*column))) for column in costs.values()]
