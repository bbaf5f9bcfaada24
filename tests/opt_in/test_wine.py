"""Windows programs, Windows's own Python and the gate's batch files, under Wine."""

import os
import shutil

import pytest

from tests.support import (
    ADD_942,
    ROOT,
    every_storage,
    kernel_embed,
    probe,
    read_files,
    run,
    windows_scripts,
    write_files,
)

pytestmark = pytest.mark.opt_in
CROSS = "@rules_kernel_embed//examples/cross:windows_x86_64"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return tmp_path_factory.mktemp("wine")


@pytest.fixture(scope="module")
def wine(prefix):
    environment = {"WINEPREFIX": prefix, "WINEDEBUG": "-all", "LC_ALL": "C.UTF-8"}

    def of(*command, env=None, **options):
        return run("wine", *command, env={**environment, **(env or {})}, input="", **options)

    of("winecfg", "-v", "win10")
    yield of
    run("wineserver", "--kill", env=environment, status=None)


def build(workspace, form):
    every_storage.add_to(workspace, "windows", compression="none")
    flags = [
        f"--platforms={CROSS}",
        f"--extra_toolchains={CROSS}_toolchain",
        f"--@rules_kernel_embed//rules:form={form}",
    ]
    workspace.build("//windows:all_maps_probe", *flags)
    return workspace.program("windows:all_maps_probe.exe")


@pytest.mark.parametrize("form", ["assembly", "source"])
def test_a_windows_program_finds_its_bytes(workspace, wine, form):
    output = wine(build(workspace, form)).stdout
    probe.assert_holds(probe.parse(output), every_storage.FILES, alignment=4096)


def test_a_runfiles_folder_with_an_accent(workspace, wine, tmp_path):
    program = build(workspace, "assembly")
    runfiles = shutil.copytree(f"{program}.runfiles", tmp_path / "café 日本")
    alone = shutil.copy(program, tmp_path)
    output = wine(alone, env={"RUNFILES_DIR": f"Z:{runfiles}"}).stdout
    probe.assert_holds(probe.parse(output), every_storage.FILES, alignment=4096)


@pytest.fixture
def command(wine, tmp_path):
    """The command on Windows's own Python, in a folder of the drive Z."""

    def of(*arguments, cwd=tmp_path, **options):
        python = os.environ["KERNEL_EMBED_WINDOWS_PYTHON"]
        environment = {"PYTHONPATH": f"Z:{ROOT}/tools", "PYTHONDONTWRITEBYTECODE": 1}
        result = wine(python, "-m", "kernel_embed", *arguments, env=environment, cwd=cwd, **options)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return of


def test_drives(command, prefix, tmp_path):
    write_files(
        tmp_path, {"gfx942/add.co": ADD_942, "gfx942/t.csv": "knl_name,co_name\nadd,add.co"}
    )
    options = {"cwd": prefix / "drive_c"}
    command("embed", "--name=k", f"--root=z:{tmp_path}", f"Z:{tmp_path}/gfx942/add.co", **options)
    command("table", "--name=t", "--map=k.index", f"z:{tmp_path}/gfx942/t.csv", **options)
    assert "gfx942/add.co" in (prefix / "drive_c/t.cc").read_text()
    write_files(prefix / "drive_c", {"t.csv": "knl_name,co_name\nadd,gone.co"})
    said = command("table", "--name=t", "--map=C:/k.index", "C:/t.csv", status=1).stderr
    assert "t.csv:2: there is no file" in said


def test_keys_that_differ_only_in_case(command, tmp_path):
    write_files(tmp_path, {"in/Table.bin": "upper", "in/table.bin": "lower"})
    kernel_embed("embed", "--name=k", "--data=in", cwd=tmp_path)
    assert "is the same file as" in command("extract", "k.o", "-o", "out", status=1).stderr
    assert not (tmp_path / "out").exists()
    kernel_embed("extract", "k.o", "-o", "out", cwd=tmp_path)
    assert read_files(tmp_path / "out/in") == read_files(tmp_path / "in")


def test_the_scripts_of_the_gate(workspace, wine, tmp_path):
    windows_scripts.build(workspace)
    folder = workspace.bin / "batch"
    assert "ok      gfx942" in wine("cmd", "/c", folder / "passes.bat").stdout
    failed = wine("cmd", "/c", folder / "fails.bat", "--all", status=1).stdout
    assert "no kernel is named '%PATH% & <x>'" in failed
    assert "native" in wine("cmd", "/c", folder / "audit.bat").stdout
    write_files(tmp_path, {"batch/base line.json": ""})
    there = {"BUILD_WORKSPACE_DIRECTORY": f"Z:{tmp_path}"}
    wine("cmd", "/c", folder / "based.update.bat", env=there)
    written = (folder / "based.update.bat.json").read_bytes()
    assert read_files(tmp_path) == {"batch/base line.json": written}
