"""The summary of a large library, against cubloaty's."""

import sys

from harness import COMMAND, Row, measure, medians, run


def audit(corpus, work):
    if not corpus.library:
        return
    run([sys.executable, "-m", "pip", "install", f"--target={work}", "cubloaty==0.2.0b1"])
    theirs = ["env", f"PYTHONPATH={work}", sys.executable, work / "bin/cubloaty", corpus.library]
    contenders = [lambda: measure(theirs), lambda: measure([*COMMAND, "audit", corpus.library])]
    medians(1, *contenders)  # Compiles the bytecode of both.
    reference, ours = medians(9, *contenders)
    name = f"`audit` of a library of {corpus.library.stat().st_size / 1e6:.0f} MB"
    yield Row(name, f"cubloaty: {reference}", str(ours), reference.seconds / ours.seconds)
