"""The version 2 packs, the index and the baseline that release fd9a55b wrote still serve."""

import json
import shutil
import sys
import warnings

import pytest

import kernel_embed as library
from tests.released import frozen
from tests.released.fd9a55b import files
from tests.released.fd9a55b.consumer.lookups import describe
from tests.released.fd9a55b.files import BASELINE, CONSUMER, CONTENTS, PACKS
from tests.released.frozen import ALL_INPUTS, ALL_KEYS, FILES, KERNELS
from tests.support import ROOT, kernel_embed, read_files, write_files
from tests.support.linking import link


def bytes_of(blobs):
    return {blob["key"]: blob["bytes"] for blob in blobs}


@pytest.mark.parametrize("pack", CONTENTS)
def test_the_command_opens(pack, tmp_path):
    described = json.loads(kernel_embed("inspect", "--json", PACKS / pack).stdout)
    frozen.assert_agrees(described, files.recorded(pack))
    kernel_embed("verify", PACKS / pack)
    kernel_embed("extract", PACKS / pack, "-o", tmp_path)
    assert read_files(tmp_path) == CONTENTS[pack]


@pytest.mark.parametrize("pack", CONTENTS)
def test_python_opens(pack):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # outer.pack lacks its dep.
        blobs = list(describe(library.open(PACKS / pack)))
    assert bytes_of(blobs) == {key: data.hex() for key, data in CONTENTS[pack].items()}
    frozen.assert_agrees(blobs, files.entries(pack, "alignment", "stored_size"))


def test_every_member_of_the_python_library():
    script = [sys.executable, CONSUMER / "lookups.py", PACKS, KERNELS]
    blobs = frozen.printed(*script, env={"PYTHONPATH": ROOT / "tools"})
    assert bytes_of(blobs) == CONTENTS["zstd.pack"]


@pytest.fixture(scope="module")
def open_packs(tmp_path_factory):
    sources = [CONSUMER / "open_packs.cc", frozen.CONSUMER / "print_map.cc"]
    return link(tmp_path_factory.mktemp("open_packs"), f"-I{frozen.CONSUMER}", *sources)


@pytest.mark.parametrize("pack", [p for p in CONTENTS if p.endswith("pack") and p != "outer.pack"])
def test_cpp_opens(pack, open_packs):
    blobs = frozen.printed(open_packs, PACKS / pack)
    assert bytes_of(blobs) == CONTENTS[pack]
    frozen.assert_agrees(blobs, files.entries(pack, "alignment"))


def test_cpp_opens_a_pack_with_its_dep(open_packs):
    blobs = frozen.printed(open_packs, PACKS / "outer.pack", PACKS / "inner.pack")
    assert bytes_of(blobs) == CONTENTS["both.o"]
    frozen.assert_agrees(blobs, files.entries("both.o", "alignment"))


def test_a_table_is_checked_against_the_index(tmp_path):
    rows = {"good.csv": "add,hsa/gfx950/add.co", "bad.csv": "scale,hsa/gfx950/add.co"}
    write_files(tmp_path, {name: f"knl_name,co_name\n{row}\n" for name, row in rows.items()})
    command = ["table", "--name=rows", "--output-dir=gen", "--map", PACKS / "inner.index"]
    printed = kernel_embed(*command, "--list-unused", "good.csv", cwd=tmp_path).stdout
    assert "hsa/gfx942/add.co" in printed
    kernel_embed(*command, "bad.csv", cwd=tmp_path, status=1)


def test_the_recorded_manifest_is_no_different_from_its_pack():
    kernel_embed("diff", PACKS / "sidecar.kpack.json", PACKS / "plain.pack")


def check_baseline(sources, status):
    """Embeds the kernels today, and holds them to the release's baseline."""
    flags = ["--name=k", "--form=assembly", "--output-dir=gen"]
    kernel_embed("embed", *flags, *ALL_INPUTS, cwd=sources)
    kernel_embed("check", sources / "gen/k.pack", "--baseline", BASELINE, status=status)


def test_the_baseline_passes_on_the_same_kernels(tmp_path):
    check_baseline(shutil.copytree(KERNELS, tmp_path / "kernels"), status=0)
    for pack in ("both.o", "zstd.pack"):  # The second also has a new kernel.
        kernel_embed("check", PACKS / pack, "--baseline", BASELINE)


@pytest.mark.parametrize(
    "change",
    [
        {ALL_KEYS[0]: FILES["extra/scale.co"]},
        {"info.json": FILES["info.json"].replace(b'"offset": 16', b'"offset": 8')},
    ],
    ids=["kernel_gone", "argument_moved"],
)
def test_the_baseline_fails_on_a_changed_kernel(change, tmp_path):
    check_baseline(write_files(tmp_path, {**FILES, **change}), status=1)
