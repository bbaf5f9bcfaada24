"""A BUILD file written against what was new in the rules of release fd9a55b."""

import json
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.released import frozen
from tests.released.fd9a55b import files
from tests.released.fd9a55b.files import CONSUMER, KEYS_BY_ARCH, OPS, PACKS
from tests.released.frozen import ALL_KEYS, HSA_KEYS, KERNELS
from tests.support import kernel_embed, read_files, run, write_files

# The shared module has already registered the repository that this configures.
MODULE = """
fd9a55b_amdgpu = use_extension("@rules_kernel_embed//rules:extensions.bzl", "amdgpu")
fd9a55b_amdgpu.local(clang = "{clang}")
"""
NO_RUNFILES = {"RUNFILES_DIR": "", "TEST_SRCDIR": ""}
THROUGH_AN_FFI = """
import ctypes, sys
library = ctypes.CDLL(sys.argv[1])
for accessor in (library.released_kernels, library.released_amd):
    accessor.restype = ctypes.c_void_p
    print(library.kernel_embed_count(ctypes.c_void_p(accessor())))
"""


@pytest.fixture(scope="module")
def built(workspace):
    """Builds the whole package, and gives its folder and the actions that ran."""
    sources = {
        **files.SOURCES,
        "BUILD.bazel": CONSUMER / "consumer.BUILD",
        "machine.bzl": f"PYTHON = {sys.executable!r}\n",
        "clang.sh": f'#!/bin/sh\nexec {shutil.which("clang-22")} -DDEPTH=5 "$@"\n',
    }
    package = write_files(workspace.path / "fd9a55b", sources)
    (package / "clang.sh").chmod(0o755)
    module = workspace.path / "MODULE.bazel"
    shared = module.read_text()
    module.write_text(shared + MODULE.format(clang=package / "clang.sh"))
    try:
        yield SimpleNamespace(package=package, spawns=workspace.spawns("//fd9a55b:all"))
    finally:
        module.write_text(shared)
        shutil.rmtree(package)


@pytest.fixture(scope="module")
def out(built, workspace):
    return workspace.bin.resolve() / "fd9a55b"


def entries(folder, name):
    return json.loads((folder / f"{name}.manifest.json").read_text())["entries"]


def test_every_c_function(out, tmp_path):
    program = shutil.copy(out / "api_c", tmp_path)
    groups = [out / f"group_{group}" for group in KEYS_BY_ARCH]
    frozen.assert_prints(ALL_KEYS, program, *groups, env=NO_RUNFILES)


def test_a_shared_library_exports_the_c_functions(out):
    counts = run(sys.executable, "-c", THROUGH_AN_FFI, out / "libshared.so").stdout
    assert counts.split() == ["7", "2"]


def test_sidecars_in_several_folders(out, tmp_path):
    program = shutil.copy(out / "api", tmp_path)
    run(program, out / "group_gfx950", out / "group_any", cwd=KERNELS, env=NO_RUNFILES)


def test_sidecars_by_arch(out):
    stored = {e["key"]: Path(e["sidecar"]["file"]).name for e in entries(out, "k")}
    assert stored == {
        key: f"{'amd' if key in HSA_KEYS else 'k'}.{group}.kpack"
        for group, keys in KEYS_BY_ARCH.items()
        for key in keys
    }
    for group in (*KEYS_BY_ARCH, "gfx90a"):
        assert set(read_files(out / f"group_{group}")) == {f"amd.{group}.kpack", f"k.{group}.kpack"}
    assert set(read_files(out / "passed_on")) == {"amd.gfx950.kpack", "k.gfx950.kpack"}
    kernel_embed("verify", out / "libshared.so", "--sidecar-dir", out / "installed")


def test_formats_and_compression_level(out):
    assert [entry["format"] for entry in entries(out, "stated")] == ["metal"]
    assert [entry["compression"] for entry in entries(out, "k")[:2]] == ["zstd", "zstd"]


def test_providers(out):
    info = json.loads((out / "report.json").read_text())
    assert info["sidecars_are_directories"] == [True, True]
    expected = {
        "amd": {"header": "amd.h", "groups": {"gfx942": "amd.gfx942.kpack"}},
        "k": {"header": "k.h", "prefix": "", "strip_prefix": "", "groups": {"any": "k.any.kpack"}},
        "renamed": {"header": "v2.h", "prefix": "v2/", "strip_prefix": "hsa"},
    }
    frozen.assert_agrees(info["maps"], expected)


def test_a_table_with_every_attribute(out):
    run(out / "tables", cwd=KERNELS)
    unused = (out / "tuned.unused.txt").read_text()
    assert "v2/gfx942/ops/spare.co" in unused and "scale.co" not in unused


def test_aiters_tables_and_a_joined_map(built, out):
    files.assert_prints_ops(out / "aiter", [*HSA_KEYS, *OPS], ["gfx942", "gfx950"], built.package)
    unused = (out / "configs.unused.txt").read_text()
    assert "hsa/gfx942/ops/spare.co" in unused and "scale.co" not in unused


def test_the_python_library_brings_its_own_zstd(out):
    blobs = frozen.printed(out / "lookups", PACKS, KERNELS)
    assert {blob["key"]: blob["bytes"] for blob in blobs} == files.CONTENTS["zstd.pack"]


def test_toolchains(built, out):
    for folder, depth in {"by_local": 5, "by_own": 6}.items():
        (entry,) = entries(out / folder, "compiled")
        assert entry["kernels"][0]["workgroup_size"] == [1, 1, depth]
    own = [spawn for spawn in built.spawns if "-Xown_generator" in spawn["commandArgs"]]
    assert "own_helper" in {Path(file["path"]).name for spawn in own for file in spawn["inputs"]}


def test_gates(built, workspace, tmp_path):
    log = tmp_path / "events.json"
    workspace.bazel("test", "//fd9a55b:all", f"--build_event_json_file={log}", status=3)
    statuses = {
        event["id"]["testSummary"]["label"].partition(":")[2]: event["testSummary"]["overallStatus"]
        for event in map(json.loads, log.read_text().splitlines())
        if "testSummary" in event
    }
    assert statuses == {
        "passes_with_every_attribute": "PASSED",
        "passes_for_a_program": "PASSED",
        "fails_for_a_device": "FAILED",
        "fails_for_the_budget": "FAILED",
        "fails_for_the_baseline": "FAILED",
    }


def test_update_writes_a_baseline(built, workspace):
    workspace.bazel("run", "//fd9a55b:new_baseline.update")
    written = built.package / "new_baseline.json"
    kernel_embed("check", workspace.program("fd9a55b:libshared.so"), "--baseline", written)
    kernel_embed("check", PACKS / "inner.pack", "--baseline", written, status=1)
