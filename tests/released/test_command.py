"""Scripts written against the release's command, and its recipes for other build systems."""

import functools
import hashlib
import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from tests.released import frozen
from tests.released.frozen import ALL_INPUTS, ALL_KEYS, CONSUMER, FILES, HSA_KEYS, KERNELS, PACKS
from tests.support import ROOT, cuda_path, kernel_embed, read_files, run, write_files

CXX = ["c++", "-std=c++17"]
# What docs/command.md said to compile: the generated file, and those of the runtime.
RECIPES = {
    "--form=object": ("k.o", []),
    "--form=assembly": ("k.S", []),
    "--form=source": ("k.data.cc", []),
    "--compression=zstd": ("k.o", ["lazy.cc", "zstd.cc"]),
    "--storage=sidecar": ("k.o", ["lazy.cc", "sidecar.cc"]),
    "--alignment=16384": ("k.o", ["lazy.cc"]),
}
# The start of the SHA-256 of each export of the Metal kernel.
EXPORTS = {"0.20": "f6993c10b45a7415", "0.21": "19cee025b417a8e6", "0.24": "ea4f0a6b04cae35f"}


def as_json(*arguments, **options):
    return json.loads(kernel_embed(*arguments, "--json", **options).stdout)


def embed(folder, *arguments, name="k", cwd=KERNELS):
    manifest = folder / f"{name}.json"
    flags = ["--name", name, "--output-dir", folder, "--manifest", manifest]
    kernel_embed("embed", *flags, *arguments, cwd=cwd)
    return json.loads(manifest.read_text())


@pytest.fixture(scope="module")
def runtime():
    return Path(kernel_embed("path", "runtime").stdout.strip())


@pytest.fixture(scope="module")
def compiled(runtime, tmp_path_factory):
    @functools.cache
    def compile_once(source):
        output = tmp_path_factory.mktemp("object") / "source.o"
        run(*CXX, f"-I{runtime}", "-c", source, "-o", output)
        return output

    return compile_once


@pytest.mark.parametrize("option", RECIPES)
def test_compiling_by_hand(option, runtime, compiled, tmp_path):
    payload, sources = RECIPES[option]
    manifest = embed(tmp_path, *ALL_INPUTS, option)
    objects = [
        compiled(path) for path in (CONSUMER / "print_map.cc", *(runtime / s for s in sources))
    ]
    libraries = ["-lzstd"] if "zstd" in option else []
    inputs = [CONSUMER / "print_k.cc", "k.cc", payload, *objects, *libraries]
    run(*CXX, "-I.", f"-I{runtime}", *inputs, "-o", "app", cwd=tmp_path)
    blobs = frozen.assert_prints(ALL_KEYS, tmp_path / "app")
    frozen.assert_agrees(as_json("inspect", tmp_path / "app"), manifest)

    first = manifest["entries"][0]
    assert blobs[0]["alignment"] == first["alignment"] == (16384 if "align" in option else 4096)
    assert first["compression"] == ("zstd" if "zstd" in option else "none")
    assert (first["stored_size"] < first["size"]) == ("zstd" in option)
    if "sidecar" in option:
        assert first["sidecar"]["file"] == "k.kpack"
        stored = (tmp_path / "k.kpack").read_bytes()[first["sidecar"]["offset"] :]
        assert stored.startswith(FILES[first["key"]])
    if "assembly" in option:
        assert frozen.keys_of(as_json("inspect", tmp_path / "k.pack")) == ALL_KEYS


def test_every_manifest_field(tmp_path):
    manifest = embed(
        tmp_path, *ALL_INPUTS, "--compression=none", "--storage=embedded", name="plain"
    )
    frozen.assert_agrees(manifest, frozen.recorded("plain.pack"), may_learn=True)


def test_flags_that_choose_files_and_keys(tmp_path):
    listed = write_files(tmp_path, {"srcs": "kernels/other/add.cubin\nkernels/other/add.spv\n"})
    manifest = embed(
        tmp_path,
        *["kernels/hsa", "kernels/extra", "--srcs-from", listed / "srcs"],
        *["--include", "add.co", "--include", "*.fatbin", "--archs", "GFX942;gfx90a"],
        *["--root", tmp_path, "--root", frozen.HERE.parent, "--strip-prefix", "released/kernels"],
        *["--prefix", "v2/", "--label", "//mine:k", "--depfile", tmp_path / "k.d"],
        cwd=frozen.HERE,
    )
    assert frozen.keys_of(manifest) == ["v2/hsa/gfx942/add.co", "v2/other/add.spv"]
    assert manifest["maps"] == ["//mine:k"]
    target, _, inputs = (tmp_path / "k.d").read_text().partition(":")
    assert "k.cc" in target and "hsa/gfx942/add.co" in inputs and "other/add.spv" in inputs


@pytest.mark.parametrize("cpu, machine", [("x86_64", 62), ("aarch64", 183)])
def test_an_empty_map_for_a_cpu(cpu, machine, tmp_path):
    assert embed(tmp_path, "--allow-empty", "--form=object", "--cpu", cpu)["entries"] == []
    assert (tmp_path / "k.o").read_bytes()[18] == machine


def test_a_dep_that_is_also_aiters_map(runtime, compiled, tmp_path):
    embed(tmp_path, "hsa", "--aiter", "--namespace=a::b", "--header=sub/amd.h", name="inner")
    embed(tmp_path, *ALL_INPUTS[1:], "--dep", tmp_path / "inner.index")
    command = [*CXX, "-I.", f"-I{runtime}", "inner.cc", "inner.o"]
    sources = [CONSUMER / "print_k.cc", compiled(CONSUMER / "print_map.cc"), "k.cc", "k.o"]
    run(*command, *sources, "-o", "app", cwd=tmp_path)
    frozen.assert_prints(ALL_KEYS, tmp_path / "app")
    defines = ['-DAITER_EMBEDDED_HSA_HEADER="sub/amd.h"', "-DALSO_MAP=a::b"]
    run(*command, *defines, CONSUMER / "aiter.cc", "-o", "aiter", cwd=tmp_path)
    run(tmp_path / "aiter", cwd=KERNELS)


def test_aiter(tmp_path):
    header = tmp_path / "aiter_embedded_hsa.h"
    command = ["aiter", "--hsa-dir", KERNELS / "hsa", "--output", header, "--subdirs", "gfx942"]
    kernel_embed(*command, "missing", "--strict", status=1)
    assert not header.exists()
    kernel_embed(*command, "missing")
    kernel_embed(*command, "gfx950", "--strict")
    define = f'-DAITER_EMBEDDED_HSA_HEADER="{header}"'
    run(*CXX, define, CONSUMER / "aiter.cc", "-o", tmp_path / "app")
    run(tmp_path / "app", cwd=KERNELS)


def test_aiters_default_subdirs(tmp_path):
    wanted = {f"hsa/{a}/fmha_v3_bwd/add.co": FILES[f"hsa/{a}/add.co"] for a in ("gfx942", "gfx950")}
    write_files(tmp_path, {**wanted, **frozen.files_of(HSA_KEYS)})
    kernel_embed("aiter", "--hsa-dir", "hsa", "--output", "map.h", cwd=tmp_path)
    assert frozen.keys_of(as_json("inspect", tmp_path / "map.h.pack")) == list(wanted)


def test_inspect_on_a_device():
    command = ["inspect", PACKS / "both.o", "--map=inner", "--device=gfx942:xnack-", "--kernel=add"]
    described = as_json(*command)
    assert (described["device"], described["maps"]) == ("gfx942:xnack-", ["inner"])
    (resolved,) = described["resolved"]
    assert (resolved["map"], resolved["name"]) == ("inner", "add")
    assert [(c["key"], c["target"], c["verdict"] == "chosen") for c in resolved["candidates"]] == [
        ("hsa/gfx942/add.co", "gfx942", True),
        ("hsa/gfx950/add.co", "gfx950", False),
    ]
    (resolved,) = as_json(*command, "--key-prefix=hsa/gfx950/")["resolved"]
    assert "chosen" not in [candidate["verdict"] for candidate in resolved["candidates"]]
    assert "hsa/gfx942/add.co" in kernel_embed(*command).stdout


def test_sidecars_in_another_folder(tmp_path):
    linked = shutil.copy(PACKS / "sidecar.o", tmp_path)
    kernel_embed("verify", linked, status=1)
    found = [linked, "--map", "sidecar", "--sidecar-dir", PACKS]
    kernel_embed("verify", *found)
    assert frozen.keys_of(as_json("inspect", *found)) == ALL_KEYS
    kernel_embed("extract", *found, "--output-dir", tmp_path / "out")
    assert read_files(tmp_path / "out") == frozen.files_of(ALL_KEYS)
    kernel_embed("export", *found, "--key-prefix", "other/", "-o", tmp_path / "module")
    assert hashlib.sha256((tmp_path / "module").read_bytes()).hexdigest()[:16] == EXPORTS["0.24"]


@pytest.mark.parametrize("layout", EXPORTS)
def test_export(layout, tmp_path):
    kernel_embed("export", PACKS / "zstd.pack", "--layout", layout, "--output", tmp_path / "module")
    assert hashlib.sha256((tmp_path / "module").read_bytes()).hexdigest()[:16] == EXPORTS[layout]


def test_diff(tmp_path):
    files = {"hsa/gfx942/add.co": FILES["extra/scale.co"], "hsa/new.co": FILES["extra/scale.co"]}
    embed(tmp_path, "hsa", name="inner", cwd=write_files(tmp_path, files))
    changes = as_json("diff", PACKS / "both.o", tmp_path / "inner.o", "--map=inner", status=1)
    expected = {"added": ["hsa/new.co"], "removed": HSA_KEYS[1:], "changed": HSA_KEYS[:1]}
    frozen.assert_agrees(changes, expected)
    kernel_embed("diff", PACKS / "plain.pack", PACKS / "zstd.pack")
    kernel_embed("diff", *(KERNELS / key for key in HSA_KEYS), status=1)
    kernel_embed("diff", PACKS / "plain.pack", tmp_path / "missing", status=2)


def test_exit_statuses():
    assert any(map(str.isdigit, kernel_embed("--version").stdout))
    assert "--output-dir" in kernel_embed("embed", "--help").stdout
    assert "add" in kernel_embed("inspect", KERNELS / HSA_KEYS[0]).stdout
    kernel_embed("inspect", KERNELS / "table.txt", status=1)
    kernel_embed("inspect", status=2)


def test_the_cuda_loader_compiles(runtime):
    includes = [f"-I{runtime}", "-isystem", cuda_path() / "include"]
    run(*CXX, *includes, "-DUSE_CUDA", "-fsyntax-only", CONSUMER / "launch.cc")


def test_cmake(tmp_path):
    source, build = tmp_path / "source", tmp_path / "build"
    write_files(source, {**FILES, **read_files(CONSUMER)})
    python = shlex.join(["env", f"PYTHONPATH={ROOT / 'tools'}", sys.executable])
    write_files(tmp_path, {"bin/kernel-embed": f'#!/bin/sh\nexec {python} -m kernel_embed "$@"\n'})
    (tmp_path / "bin/kernel-embed").chmod(0o755)
    env = {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    run("cmake", "-GNinja", "-S", source, "-B", build, env=env)
    run("cmake", "--build", build, env=env)
    frozen.assert_prints(ALL_KEYS, build / "app")
    stored = as_json("inspect", build / "app")["entries"]
    assert [entry["compression"] for entry in stored[:3]] == ["zstd", "zstd", "none"]
    assert [bool(entry["sidecar"]) for entry in stored[:3]] == [False, False, True]
    assert frozen.keys_of(embed(tmp_path, "--dep", build / "amd.index")) == HSA_KEYS
