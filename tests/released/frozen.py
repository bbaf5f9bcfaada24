"""The frozen files, and what it means to agree with them."""

import json
from pathlib import Path

from tests.support import read_files, run

HERE = Path(__file__).resolve().parent
CONSUMER, KERNELS, PACKS = HERE / "consumer", HERE / "kernels", HERE / "packs"
FILES = read_files(KERNELS)
HSA_KEYS = ["hsa/gfx942/add.co", "hsa/gfx950/add.co"]
OTHER_KEYS = [*(f"other/add.{kind}" for kind in ("cubin", "metal", "ptx", "spv")), "table.txt"]
ALL_KEYS = HSA_KEYS + OTHER_KEYS
# For `embed`, within KERNELS.
ALL_INPUTS = ["hsa", "other", "--data", "table.txt", "--info", "info.json"]


def recorded(pack):
    return json.loads((PACKS / f"{pack}.json").read_text())


def files_of(keys):
    return {key: FILES[key] for key in keys}


def keys_of(manifest):
    return [entry["key"] for entry in manifest["entries"]]


def narrowed(actual, expected, may_learn=False):
    """`actual` without the fields that `expected` lacks, since later releases may add some.

    Zero or empty means that the format does not say, so a reader `may_learn` such a value.
    """
    if may_learn and expected in (0, "", [], [0, 0, 0]) and type(actual) is type(expected):
        return expected
    if isinstance(expected, dict) and isinstance(actual, dict):
        return {k: narrowed(actual[k], v, may_learn) for k, v in expected.items() if k in actual}
    if isinstance(expected, list) and isinstance(actual, list) and len(actual) == len(expected):
        return [narrowed(a, e, may_learn) for a, e in zip(actual, expected)]
    return actual


def assert_agrees(actual, expected, may_learn=False):
    assert narrowed(actual, expected, may_learn) == expected


def entries(keys, *fields, pack="plain.pack"):
    """What the release said of these files, whichever way they are stored, and more `fields`."""
    by_key = {entry["key"]: entry for entry in recorded(pack)["entries"]}
    fields = ("key", "format", "archs", "size", "kernels", *fields)
    return [{field: by_key[key][field] for field in fields} for key in keys]


def printed(*command, **options):
    """The blobs that a program passed to consumer/print_map.cc."""
    blobs = json.loads(run(*command, **options).stdout)
    return [{**blob, "bytes": bytes.fromhex(blob["bytes"])} for blob in blobs]


def assert_prints(keys, *command, **options):
    """A program built today has these files, with all that the release knew of them."""
    blobs = printed(*command, **options)
    assert {blob["key"]: blob["bytes"] for blob in blobs} == files_of(keys)
    assert_agrees(blobs, entries(keys), may_learn=True)
    return blobs
