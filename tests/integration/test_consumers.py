"""tests/smoke, by each way to depend on us before the Central Registry has a release."""

import shutil

import pytest

from tests.support import ROOT, run
from tests.support.workspace import Workspace

SMOKE = ROOT / "tests/smoke"


@pytest.fixture(scope="module")
def smoke(tmp_path_factory):
    path = tmp_path_factory.mktemp("smoke")
    shutil.copytree(SMOKE, path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("bazel-*"))
    module = (SMOKE / "MODULE.bazel").read_text().replace("../..", str(ROOT))
    with Workspace(path, module) as workspace:
        shutil.copy(SMOKE / "BUILD.bazel", path)
        yield workspace


@pytest.mark.parametrize("override", ["git", "archive", "local_path"])
def test_smoke_module(smoke, repository, tmp_path, override):
    head, _, _ = (SMOKE / "MODULE.bazel").read_text().partition("local_path_override")
    commit = run("git", "rev-parse", "HEAD", cwd=repository).stdout.strip()
    lines = {
        "git": f'git_override(module_name = "rules_kernel_embed", remote = "file://{repository}", commit = "{commit}")',
        "archive": run(repository / "tools/release", tmp_path).stdout.partition("\n")[2],
        "local_path": f'local_path_override(module_name = "rules_kernel_embed", path = "{ROOT}")',
    }
    (smoke.path / "MODULE.bazel").write_text(head + lines[override])
    assert (
        "1 test passes"
        in smoke.bazel("test", "//:smoke_test", "--@embed//rules:archs=sm_90").stdout
    )


def test_consumers_inherit_nothing_of_ours_for_development(smoke):
    canonical = (
        smoke.bazel("mod", "dump_repo_mapping", "")
        .stdout.partition('"embed":"')[2]
        .partition('"')[0]
    )
    visible = smoke.bazel("mod", "dump_repo_mapping", canonical).stdout
    assert '"rules_cc"' in visible
    assert [
        name for name in ("bazel_skylib", "local_amdgpu", "local_cuda") if f'"{name}"' in visible
    ] == []
    needed = smoke.bazel("cquery", "deps(//:smoke_test)").stdout
    assert "runtime" in needed
    assert [
        name for name in (":zstd", "zstd~", "zstd+", "amdgpu_toolchain") if name in needed
    ] == []
