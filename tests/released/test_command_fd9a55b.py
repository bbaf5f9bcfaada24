"""Scripts and CMake projects written against what was new in the command of release fd9a55b."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from tests.released import frozen
from tests.released.fd9a55b import files
from tests.released.fd9a55b.files import BASELINE, KEYS_BY_ARCH, OPS, PACKS
from tests.released.frozen import ALL_INPUTS, ALL_KEYS, FILES, HSA_KEYS
from tests.support import ROOT, kernel_embed, read_files, run, write_files

CXX = ["c++", "-std=c++17"]


@pytest.fixture
def source(tmp_path):
    return write_files(tmp_path / "source", files.SOURCES)


@pytest.fixture(scope="module")
def runtime():
    return Path(kernel_embed("path", "runtime").stdout.strip())


def embed(folder, name, *arguments):
    flags = ["--name", name, "--output-dir=gen", f"--manifest=gen/{name}.json"]
    kernel_embed("embed", *flags, *arguments, cwd=folder)
    return json.loads((folder / f"gen/{name}.json").read_text())


def test_c_with_sidecars_by_arch(source, runtime):
    flags = ["--c-function=released_kernels", "--storage=sidecar", "--sidecar-per-arch"]
    manifest = embed(source, "k", *flags, *HSA_KEYS, *ALL_INPUTS[1:])
    assert {entry["key"]: entry["sidecar"]["file"] for entry in manifest["entries"]} == {
        key: f"k.{arch}.kpack" for arch, keys in KEYS_BY_ARCH.items() for key in keys
    }
    includes = ["-Igen", f"-I{runtime}"]
    run("cc", "-std=c99", "-pedantic-errors", *includes, "-c", "api.c", cwd=source)
    needed = [runtime / name for name in ("c_api.cc", "lazy.cc", "sidecar.cc")]
    run(*CXX, *includes, "api.o", "gen/k.cc", "gen/k.o", *needed, "-o", "app", cwd=source)
    frozen.assert_prints(ALL_KEYS, source / "app", source / "gen")


def test_the_other_flags_of_embed(source):
    manifest = embed(
        source,
        "k",
        *["macros.inc", "other/add.cubin", "hsa/gfx942/add.co", "--archs=90-real;80-virtual"],
        *["--format", "macros.*=metal", "--format", "*.cubin=cubin", "--read-compressed"],
        *["--compression=zstd", "--compression-level=22", "--jobs=2"],
    )
    assert [entry["format"] for entry in manifest["entries"]] == ["metal", "cubin"]
    assert manifest["entries"][1]["compression"] == "zstd"
    embed(source, "k", "other/add.cubin", "--no-read-compressed")


def test_table(source, runtime, tmp_path):
    folders = [source / "hsa/gfx942/ops", source / "hsa/gfx950/ops"]
    keys = ["--root=source", "--strip-prefix=hsa", "--prefix=v2/", "--archs=gfx942,gfx950"]
    embed(tmp_path, "renamed", *folders, "--include=*.co", "--header=sub/v2.h", *keys)
    command = [
        *["table", "--name=tuned", "--map=gen/renamed.index", "--map-header=sub/v2.h"],
        *["--label=//mine:tuned", "--output-dir=gen", "--namespace=mine::tuned"],
        *[
            "--name-column=symbol",
            "--file-column=file",
            "--keys",
            "source/hsa=v2/",
            "--keys=source/other",
        ],
        *["--column=dtype=string", "--column=waves=float", "--column=in_no_table=int"],
        *["--variant=MI300", "--variant=MI308", "--archs=gfx942,gfx950", "--depfile=gen/tuned.d"],
        *["source/hsa/gfx942/tuned.v1.csv", "source/hsa/gfx950/tuned.csv", "--list-unused"],
    ]
    assert "gone.co" in kernel_embed(*command, cwd=tmp_path, status=1).stderr
    unused = kernel_embed(*command, "--waive=gfx942/ops/gone.co", cwd=tmp_path).stdout
    assert "v2/gfx942/ops/spare.co" in unused and "scale.co" not in unused
    target, _, inputs = (tmp_path / "gen/tuned.d").read_text().partition(":")
    assert "tuned.cc" in target and "tuned.v1.csv" in inputs
    sources = [source / "tables.cc", "gen/tuned.cc", "gen/renamed.cc", "gen/renamed.o"]
    run(*CXX, "-Igen", f"-I{runtime}", *sources, "-o", "app", cwd=tmp_path)
    run(tmp_path / "app", cwd=source)


def test_aiters_two_headers(source):
    kernel_embed(
        *[
            "aiter",
            "--hsa-dir=hsa",
            "--output=build/map.h",
            "--subdirs",
            "gfx942/ops",
            "gfx950/ops",
        ],
        *["--recursive", "--strict", "--archs=gfx942"],
        *["--compression=zstd", "--compression-level=3", "--jobs=1"],
        cwd=source,
    )
    command = ["aiter-configs", "--hsa-dir=hsa", "--module=ops", "--output-dir=build", "--strict"]
    kernel_embed(*command, cwd=source, status=1)
    flags = ["--archs=gfx942", "--variant=MI300", "--variant=MI308", "--waive=gfx942/ops/gone.co"]
    unused = kernel_embed(*command, *flags, "--list-unused", cwd=source).stdout
    assert "spare.co" in unused and "scale.co" not in unused
    define = '-DAITER_EMBEDDED_HSA_HEADER="map.h"'
    run(*CXX, "-Ibuild", define, "aiter.cc", "-lzstd", "-o", "app", cwd=source)
    keys = [key for key in OPS if "gfx942" in key]
    files.assert_prints_ops(source / "app", keys, ["gfx942"], source)


@pytest.mark.parametrize("output", [[], ["-o", "build"], ["--output_dir", "build"]])
def test_aiter_configs_is_called_as_aiters_script_is(output, source, monkeypatch):
    monkeypatch.setenv("AITER_GPU_ARCHS", "gfx950")
    kernel_embed("aiter-configs", "--hsa-dir", "hsa", "-m", "ops", *output, cwd=source)
    header = (
        source / ("build" if output else "aiter/jit/build") / "asm_ops_configs.hpp"
    ).read_text()
    assert "fp16" in header and "bf16" not in header


GATES = {
    "--devices gfx942,gfx950 --devices gfx942:xnack- --key-prefix hsa/": 0,
    "--devices gfx942 --name add --name su? --waive sum": 0,
    "--map inner --devices gfx90a:xnack- --waive a*@gfx90a --waive stale --max-stored-bytes 64MiB": 0,
    "--map inner --devices gfx942,gfx90a --archs gfx942 --max-stored-bytes 800000": 0,
    "--map inner --devices gfx90a": 1,
    "--devices gfx942 --name absent*": 1,
    "--max-stored-bytes 1kB": 1,
    "--map absent --devices gfx942": 2,
}


@pytest.mark.parametrize("flags", GATES)
def test_check(flags):
    kernel_embed("check", PACKS / "both.o", *flags.split(), status=GATES[flags])


def test_check_updates_the_releases_baseline(tmp_path):
    baseline = write_files(tmp_path, {"baseline.json": BASELINE}) / "baseline.json"
    command = ["check", PACKS / "inner.pack", "--baseline", baseline]
    kernel_embed(*command, status=1)
    kernel_embed(*command, "--update")
    kernel_embed(*command)


def test_diff_in_detail(tmp_path):
    stated = {"name": "add", "private_bytes": 64, "args": [{"kind": "by_value", "size": 4}]}
    new = {
        "gfx942/add.co": FILES["extra/scale.co"],
        "gfx950/add.co": FILES["hsa/gfx950/add.co"],
        "gfx950/add.kernels.json": json.dumps({"kernels": [stated]}),
        "new.cubin": FILES["other/add.cubin"],
    }
    command = ["diff", "--json", PACKS / "inner.pack", write_files(tmp_path, new), "--prefix=hsa/"]
    changes = json.loads(kernel_embed(*command, status=1).stdout)
    frozen.assert_agrees(changes, {"added": ["hsa/new.cubin"], "removed": [], "changed": HSA_KEYS})
    details = {
        detail["key"]: {**detail, "kernels": {k["name"]: k for k in detail["kernels"]}}
        for detail in changes["details"]
    }
    expected = {
        "hsa/gfx942/add.co": {
            "change": "changed",
            "only_code": False,
            "fields": {"size": {"old": 4528, "new": 4544}},
            "kernels": {"add": {"change": "removed"}, "scale": {"change": "added"}},
        },
        "hsa/gfx950/add.co": {
            "kernels": {
                "add": {
                    "demangled": "add",
                    "target": "gfx950",
                    "change": "changed",
                    "fields": {"private_bytes": {"old": 0, "new": 64}},
                }
            }
        },
        "hsa/new.cubin": {"change": "added"},
    }
    frozen.assert_agrees(details, expected)
    lines = details["hsa/gfx950/add.co"]["kernels"]["add"]["arguments"]
    assert lines and all(isinstance(line, str) for line in lines)


def test_extract_by_key(tmp_path):
    keys = ["hsa/gfx950/add.co", "table.txt"]
    kernel_embed("extract", PACKS / "zstd.pack", "-o", tmp_path, *(f"--key={key}" for key in keys))
    assert read_files(tmp_path) == frozen.files_of(keys)


def test_inspect_demangles_and_takes_a_folder():
    assert "add(" in kernel_embed("inspect", "--demangle", frozen.KERNELS / "other").stdout


def test_cmake_tables_and_installing(source, tmp_path):
    build, prefix = tmp_path / "build", tmp_path / "prefix"
    python = shlex.join(["env", f"PYTHONPATH={ROOT / 'tools'}", sys.executable])
    write_files(tmp_path, {"bin/kernel-embed": f'#!/bin/sh\nexec {python} -m kernel_embed "$@"\n'})
    (tmp_path / "bin/kernel-embed").chmod(0o755)
    env = {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    run("cmake", "-GNinja", "-S", source, "-B", build, env=env)
    run("cmake", "--build", build, env=env)
    run("cmake", "--install", build, "--prefix", prefix, "--component", "kernels")
    sidecars = {"renamed.gfx942.kpack", "renamed.gfx950.kpack"}
    assert sidecars <= set(read_files(Path((build / "directory.txt").read_text())))
    assert sidecars <= set(read_files(prefix / "bin"))
    assert read_files(prefix / "include/mine", "tuned.h")

    shutil.rmtree(build)
    flags = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_RUNTIME_OUTPUT_DIRECTORY={prefix / 'bin'}"]
    run("cmake", "-GNinja", "-S", source / "user", "-B", build, *flags)
    run("cmake", "--build", build)
    run(prefix / "bin/tables", cwd=source)
