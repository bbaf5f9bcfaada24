"""Packs that the release wrote open whole."""

import json

import pytest

from tests.released import frozen
from tests.released.frozen import ALL_KEYS, CONSUMER, HSA_KEYS, OTHER_KEYS, PACKS
from tests.support import kernel_embed, read_files
from tests.support.linking import link

KEYS = {
    "plain.pack": ALL_KEYS,
    "zstd.pack": ALL_KEYS,
    "sidecar.kpack": ALL_KEYS,
    "sidecar.o": ALL_KEYS,
    "inner.pack": HSA_KEYS,
    "outer.pack": OTHER_KEYS,
    "both.o": ALL_KEYS,
}


@pytest.mark.parametrize("pack", KEYS)
def test_the_command_opens(pack, tmp_path):
    described = json.loads(kernel_embed("inspect", "--json", PACKS / pack).stdout)
    frozen.assert_agrees(described, frozen.recorded(pack))
    kernel_embed("verify", PACKS / pack)
    kernel_embed("extract", PACKS / pack, "-o", tmp_path)
    assert read_files(tmp_path) == frozen.files_of(KEYS[pack])


@pytest.fixture(scope="module")
def open_pack(tmp_path_factory):
    sources = [CONSUMER / "open_pack.cc", CONSUMER / "print_map.cc"]
    return link(tmp_path_factory.mktemp("open_pack"), *sources)


@pytest.mark.parametrize("pack", ["plain.pack", "zstd.pack", "sidecar.kpack", "inner.pack"])
def test_cpp_opens(pack, open_pack):
    blobs = frozen.printed(open_pack, PACKS / pack)
    assert {blob["key"]: blob["bytes"] for blob in blobs} == frozen.files_of(KEYS[pack])
    frozen.assert_agrees(blobs, frozen.entries(KEYS[pack], "alignment", pack=pack))
