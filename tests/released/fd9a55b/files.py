"""The frozen files of release fd9a55b."""

import json
from pathlib import Path

from tests.released import frozen
from tests.released.frozen import ALL_KEYS, FILES, HSA_KEYS, OTHER_KEYS, files_of
from tests.support import read_files, run

HERE = Path(__file__).resolve().parent
CONSUMER, PACKS = HERE / "consumer", HERE / "packs"
BASELINE = CONSUMER / "baseline.json"

# The kernels that the consumer's tables name.
OPS = {
    "hsa/gfx942/ops/MI300/add.co": FILES["hsa/gfx942/add.co"],
    "hsa/gfx942/ops/MI308/add.co": FILES["hsa/gfx942/add.co"],
    "hsa/gfx942/ops/scale.co": FILES["extra/scale.co"],
    "hsa/gfx942/ops/spare.co": FILES["extra/scale.co"],
    "hsa/gfx950/ops/add.co": FILES["hsa/gfx950/add.co"],
}
# The whole source tree of the consumer.
SOURCES = {
    **FILES,
    **OPS,
    "expect.h": frozen.CONSUMER / "expect.h",
    **read_files(CONSUMER),
}

KEYS_BY_ARCH = {
    "gfx942": ["hsa/gfx942/add.co"],
    "gfx950": ["hsa/gfx950/add.co"],
    "sm_90": ["other/add.cubin"],
    "any": ["other/add.metal", "other/add.ptx", "other/add.spv", "table.txt"],
}
PARTS = {"b.bin": "other/add.spv", "c.bin": "other/add.ptx"}
# What each pack holds.
CONTENTS = {
    "plain.pack": files_of(ALL_KEYS),
    "zstd.pack": files_of(["extra/scale.co", *ALL_KEYS]),
    "bases.pack": {
        **{key: FILES[source] for key, source in PARTS.items()},
        "d.bin": b"".join(FILES[source][-500:] for source in PARTS.values()),
    },
    "sidecar.kpack": files_of(ALL_KEYS),
    "sidecar.o": files_of(ALL_KEYS),
    "by_arch.o": files_of(ALL_KEYS),
    **{f"by_arch.{arch}.kpack": files_of(keys) for arch, keys in KEYS_BY_ARCH.items()},
    "inner.pack": files_of(HSA_KEYS),
    "outer.pack": files_of(OTHER_KEYS),
    "both.o": files_of(ALL_KEYS),
}


def recorded(pack):
    return json.loads((PACKS / f"{pack}.json").read_text())


def entries(pack, *fields):
    """What the release said of a pack's files, whichever way they are stored, and more `fields`."""
    fields = ("key", "format", "archs", "size", "kernels", *fields)
    return [{field: entry[field] for field in fields} for entry in recorded(pack)["entries"]]


def assert_prints_ops(program, keys, archs, cwd):
    """consumer/aiter.cc has the rows of these archs, and a map with these keys."""
    rows = [
        "gfx942,add,ops/add.co,fp32,64",
        "gfx942,scale,ops/scale.co,bf16,-1",
        "gfx942,gone,ops/gone.co,,128",
        "gfx950,add,ops/add.co,fp16,192",
    ]
    wanted = [row for row in rows if row.partition(",")[0] in archs]
    assert sorted(run(program, cwd=cwd).stdout.split()) == sorted([*wanted, *keys])
