"""`diff` of two real trees, such as AITER's hsa folder at two commits, against llvm-readelf."""

import json
import os
import re
import time
from pathlib import Path

import pytest
import yaml

from tests.support import kernel_embed, read_files, run

pytestmark = pytest.mark.opt_in


def arguments_by_llvm(path):
    """Every field of every argument, also those that we do not record."""
    text = run("llvm-readelf-22", "-n", path).stdout
    metadata = yaml.load(re.search(r"---\n(.*?)\n\.\.\.", text, re.S)[1], yaml.CBaseLoader)
    return {kernel[".name"]: kernel.get(".args", []) for kernel in metadata["amdhsa.kernels"]}


def test_diff_agrees_with_llvm_on_whose_arguments_changed():
    old, new = (Path(os.environ[f"KERNEL_EMBED_CORPUS{side}"]) for side in ("_OLD", ""))
    start = time.monotonic()
    ours = json.loads(kernel_embed("diff", old, new, "--json", status=1).stdout)
    seconds = time.monotonic() - start

    before, after = read_files(old, "*.co"), read_files(new, "*.co")
    changed = sorted(key for key in before.keys() & after.keys() if before[key] != after[key])
    expected = {
        "added": sorted(after.keys() - before.keys()),
        "removed": sorted(before.keys() - after.keys()),
        "changed": changed,
    }
    assert {
        verb: [key for key in ours[verb] if key.endswith(".co")] for verb in expected
    } == expected
    theirs = set()
    for key in changed:
        was, now = arguments_by_llvm(old / key), arguments_by_llvm(new / key)
        theirs |= {(key, name) for name in was.keys() & now.keys() if was[name] != now[name]}
    assert theirs, "choose trees between which some arguments changed"
    assert theirs == {
        (entry["key"], kernel["name"])
        for entry in ours["details"]
        for kernel in entry["kernels"]
        if kernel["arguments"]
    }
    counts = {verb: len(keys) for verb, keys in expected.items()}
    print(f"{len(before)} and {len(after)} files, {counts}")
    print(f"{len(theirs)} kernels have other arguments; diff took {seconds:.1f} s")
