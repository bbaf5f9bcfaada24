import os
import shutil
import sys

import pytest

pytest.register_assert_rewrite("tests.support")


@pytest.fixture(scope="session")
def workspace(tmp_path_factory):
    """The module that most tests share, each in packages of its own, since a server starts slowly."""
    from tests.support import ADD_950, write_files
    from tests.support.workspace import MODULE, Workspace

    other = {
        "MODULE.bazel": 'module(name = "other")',
        "pkg/BUILD.bazel": 'exports_files(["hsa/theirs.co"])',
        "pkg/hsa/theirs.co": ADD_950,
    }
    module = f"""{MODULE}
bazel_dep(name = "other")
local_path_override(module_name = "other", path = "{write_files(tmp_path_factory.mktemp("other"), other)}")
bazel_dep(name = "rules_pkg", version = "1.0.1")
bazel_dep(name = "rules_python", version = "1.7.0")
use_repo(use_extension("@rules_kernel_embed//rules:extensions.bzl", "amdgpu"), "local_amdgpu")
register_toolchains("@local_amdgpu//:all")
"""
    with Workspace(tmp_path_factory.mktemp("consumer"), module) as shared:
        yield shared


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """A git repository of the checkout as it stands, committed or not."""
    from tests.support import ROOT, run

    path = tmp_path_factory.mktemp("repository")
    run("git", "init", path)
    run("git", f"--git-dir={path}/.git", "add", "--all", cwd=ROOT)
    run(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
        "commit",
        "-m",
        "Test",
        cwd=path,
    )
    run("git", "reset", "--hard", cwd=path)
    return path


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    """For a build tool: it has the command of this checkout on its PATH."""
    from tests.support import ROOT, write_files

    folder = tmp_path_factory.mktemp("bin")
    write_files(
        folder, {"kernel-embed": f'#!/bin/sh\nexec "{sys.executable}" -m kernel_embed "$@"\n'}
    )
    (folder / "kernel-embed").chmod(0o755)
    return {
        "PATH": f"{folder}:{os.environ['PATH']}",
        "PYTHONPATH": ROOT / "tools",
        # Every project compiles the same runtime.
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        "CCACHE_DIR": folder / "objects",
        "CCACHE_NOHASHDIR": 1,
    }


@pytest.fixture(scope="session")
def from_wheel(tmp_path_factory, repository):
    """A virtual environment of the oldest Python, into which pip has installed our wheel."""
    from tests.support import run

    folder = tmp_path_factory.mktemp("from_wheel")
    source = shutil.copytree(repository, folder / "source")
    run(sys.executable, "-m", "build", "--outdir", folder, source)
    run("python3.9", "-m", "venv", folder / "venv")
    run(folder / "venv/bin/pip", "install", *folder.glob("*.whl"))
    return folder / "venv"
