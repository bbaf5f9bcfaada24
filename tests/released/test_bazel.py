"""A BUILD file written against the release's rules."""

import json
import shutil
import sys

import pytest

from tests.released import frozen
from tests.released.frozen import ALL_KEYS, CONSUMER, FILES, KERNELS, PACKS
from tests.support import read_files, run, write_files

OURS = "@rules_kernel_embed//"
TOOLCHAINS = "--extra_toolchains=//released:by_label_toolchain,//released:by_path_toolchain"
RULES_PYTHON = 'bazel_dep(name = "rules_python", version = "1.7.0")'
MODULE = f"""
released_amdgpu = use_repo_rule("{OURS}rules:toolchain.bzl", "local_amdgpu_toolchain")
released_amdgpu(name = "released_amdgpu", clang = "clang-22")
"""
INDEX_MAGIC = bytes.fromhex("894B455041434B0A1A00FF936B656D62")


@pytest.fixture(scope="module")
def out(workspace):
    """Builds the whole package, and gives the folder of its outputs."""
    clang = shutil.which("clang-22")
    files = {
        **FILES,
        **read_files(CONSUMER),
        "BUILD.bazel": CONSUMER / "consumer.BUILD",
        "machine.bzl": f"CLANG = {clang!r}\nPYTHON = {sys.executable!r}\n",
        "clang.sh": f'#!/bin/sh\nexec {clang} "$@"\n',
    }
    package = write_files(workspace.path / "released", files)
    for script in package.glob("*.sh"):
        script.chmod(0o755)
    module = workspace.path / "MODULE.bazel"
    shared = module.read_text()
    module.write_text(shared + MODULE + ("" if '"rules_python"' in shared else RULES_PYTHON))
    try:
        workspace.build("//released:all", "//released:k.sidecars", TOOLCHAINS)
        yield workspace.bin.resolve() / "released"
    finally:
        module.write_text(shared)
        shutil.rmtree(package)


def manifest(out, name, folder=""):
    return json.loads((out / folder / f"{name}.manifest.json").read_text())


def test_joined_maps_in_every_storage(out):
    frozen.assert_prints(ALL_KEYS, out / "print_k")
    described = manifest(out, "k")
    frozen.assert_agrees(described["entries"], frozen.entries(ALL_KEYS, "crc32"), may_learn=True)
    assert sorted(described["maps"]) == ["//released:amd", "//released:k"]
    assert [(e["map"], e["compression"], bool(e["sidecar"])) for e in described["entries"]] == [
        *[("//released:amd", "zstd", False)] * 2,
        *[("//released:k", "none", True)] * 5,
    ]


def test_cpp_members_and_installed_sidecars(out, tmp_path):
    shutil.copy(out / "api", tmp_path)
    run(
        tmp_path / "api",
        out / "installed",
        cwd=KERNELS,
        env={"RUNFILES_DIR": "", "TEST_SRCDIR": ""},
    )


def test_aiters_map_and_pack(out):
    run(out / "aiter", cwd=KERNELS)
    frozen.assert_prints(ALL_KEYS, out / "open_pack", PACKS / "zstd.pack")


def test_the_other_attributes(out):
    (entry,) = manifest(out, "every_hsa_attribute")["entries"]
    assert (entry["key"], entry["alignment"]) == ("v2/scale.co", 8192)
    assert entry["compression"] == "zstd" and entry["sidecar"]
    assert entry["kernels"][0]["aliases"] == ["times"]
    described = manifest(out, "every_map_attribute")
    (entry,) = described["entries"]
    assert (entry["key"], entry["alignment"]) == ("v3/saxpy.fatbin", 256)
    assert {kernel["target"] for kernel in entry["kernels"]} == set(entry["archs"])
    assert list(described["size_by_arch"]) == [",".join(entry["archs"])]
    assert manifest(out, "no_hsa")["entries"] == manifest(out, "nothing")["entries"] == []


def test_providers(out):
    info = json.loads((out / "report.json").read_text())
    assert info["devices"] == []
    assert sorted(info["maps"]) == [["amd", "mine::amd"], ["k", "k"]]
    assert info["sidecars"] and sorted(info["sidecars"]) == sorted(read_files(out / "installed"))
    indexes = read_files(out / "report.indexes").values()
    assert [index[:16] for index in indexes] == [INDEX_MAGIC] * 2
    run(out / "by_accessor")


def test_with_archs(out):
    keys = ["hsa/gfx950/add.co", "other/add.metal", "other/add.spv", "table.txt"]
    frozen.assert_prints(keys, out / "print_gfx950/print_k")
    frozen.assert_prints(keys, out / "print_library_gfx950")


def test_compiling_with_each_toolchain(out):
    def depths(folder):
        entries = manifest(out, "compiled", folder)["entries"]
        return {e["key"]: e["kernels"][0]["workgroup_size"][2] for e in entries}

    assert depths("") == {
        "fill/gfx90a/fill.hsaco": 1,
        "fill/gfx950/fill.hsaco": 1,
        "tool/gfx942/add.co": 0,
        "tool_defaults/gfx950/add.co": 0,
    }
    assert depths("by_label_result") == {
        "fill/gfx950/fill.hsaco": 3,
        "tool_defaults/gfx950/add.co": 0,
    }
    assert depths("by_path_result") == {"fill/gfx90a/fill.hsaco": 4}
    fill, _, generated, _ = manifest(out, "compiled")["entries"]
    assert fill["kernels"][0]["workgroup_size"] == [32, 2, 1]
    assert generated["kernels"][0]["aliases"] == ["from_env"]


def test_conditions(out):
    def holding(folder):
        return json.loads((out / folder / "conditions.json").read_text())["notes"]

    assert holding("") == [
        "gfx942",
        "sm_90a",
        "compute_80",
        "gfx90a_xnack-",
        "gfx1300",
        "amd",
        "new",
    ]
    assert holding("conditions_gfx942") == ["gfx942", "only_gfx942", "amd"]
    assert holding("conditions_gfx1300") == ["gfx1300", "only_gfx1300", "new"]


def test_the_command(out, workspace):
    arguments = ["inspect", "--json", PACKS / "zstd.pack"]
    result = workspace.bazel("run", TOOLCHAINS, f"{OURS}tools:kernel-embed", "--", *arguments)
    frozen.assert_agrees(json.loads(result.stdout), frozen.recorded("zstd.pack"))


# Last, since it replaces outputs that the others read.
def test_flags_and_own_generator(out, workspace):
    spawns = []
    for form in ("auto", "assembly", "source"):
        spawns += workspace.spawns(
            *["//released:aiter", "//released:conditions", "//released:fill"],
            f"--{OURS}rules:form={form}",
            f"--{OURS}rules:archs=GFX950;gfx942 9.0+PTX",
            "--copt=-DKERNEL_EMBED_HIDDEN",
            "--extra_toolchains=//released:generator_toolchain,@released_amdgpu//:all",
        )
        run(workspace.program("released:aiter"), cwd=KERNELS)
    assert any(sys.executable in " ".join(spawn["commandArgs"]) for spawn in spawns)
    conditions = json.loads(workspace.program("released:conditions.json").read_text())
    assert conditions["devices"] == ["gfx942", "gfx950", "sm_90"]
