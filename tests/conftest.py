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
