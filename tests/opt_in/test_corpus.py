"""A real tree of code objects, such as AITER's hsa folder."""

import json
import os
from pathlib import Path

import pytest

from tests.support import kernel_embed, read_files
from tests.support.probe import assert_holds
from tests.support.readelf import assert_agrees_with_llvm
from tests.support.workspace import ARCHS

pytestmark = pytest.mark.opt_in

BUILD = """
ALL = glob(["hsa/**/*.co"])
embedded_hsa_library(name = "plain", srcs = ALL, aiter = True)
embedded_hsa_library(name = "small", srcs = ALL, compression = "zstd")
embedded_hsa_library(name = "beside", srcs = ALL, storage = "sidecar")
[probe(name) for name in ("plain", "small", "beside")]
"""


@pytest.fixture(scope="module")
def files(workspace):
    folder = Path(os.environ["KERNEL_EMBED_CORPUS"])
    files = {f"hsa/{key}": data for key, data in read_files(folder, "*.co").items()}
    assert files
    workspace.package("corpus", BUILD, files)
    return files


def test_every_file_agrees_with_llvm(workspace, files):
    for key in files:
        assert_agrees_with_llvm(workspace.path / "corpus" / key)


@pytest.mark.parametrize("name", ["plain", "small", "beside"])
def test_a_program_finds_every_file_and_extract_gives_it_back(workspace, files, tmp_path, name):
    assert_holds(workspace.probe(f"corpus:{name}"), files, alignment=4096)
    kernel_embed("extract", workspace.program(f"corpus:{name}_probe"), "--output-dir", tmp_path)
    assert read_files(tmp_path) == files


def test_one_arch_leaves_the_others_out_of_every_action(workspace, files):
    wanted = {key: data for key, data in files.items() if "/gfx942/" in key}
    assert_holds(workspace.probe("corpus:plain", ARCHS + "gfx942"), wanted)
    graph = workspace.bazel(
        "aquery", "deps(//corpus:plain_probe)", "--output=jsonproto", ARCHS + "gfx942"
    )
    names = [fragment["label"] for fragment in json.loads(graph.stdout)["pathFragments"]]
    assert sum(name.endswith(".co") for name in names) == len(wanted) > 0
