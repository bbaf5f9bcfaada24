"""Wheels from the real py_wheel, which Debian's copy of rules_python lacks."""

import shutil

import pytest

from tests.support import shipping

pytestmark = pytest.mark.opt_in

RULES = """
load("@rules_kernel_embed//rules:defs.bzl", "kernel_sidecars")
load("@rules_python//python:packaging.bzl", "py_wheel")

kernel_sidecars(name = "flat_files", maps = [":own"])
[
    py_wheel(name = name, distribution = name, version = "1", deps = [":libops.so", files], strip_path_prefixes = strip)
    for name, files, strip in [
        ("obvious", ":own.sidecars", []),
        ("stripped", ":own.sidecars", ["wheels"]),
        ("flat", ":flat_files", ["wheels"]),
    ]
]
"""


@pytest.mark.parametrize("name", ["obvious", "stripped", "flat"])
def test_the_wheel_loads_every_kernel(workspace, tmp_path, name):
    shipping.add_to(workspace, "wheels", RULES)
    workspace.build(f"//wheels/ops:{name}")
    wheel = workspace.bin / f"wheels/ops/{name}-1-py3-none-any.whl"
    shutil.unpack_archive(wheel, tmp_path, "zip")
    assert shipping.loaded(tmp_path) == shipping.ALL_FILES
    assert shipping.passes_audit(wheel, "gfx942,gfx950,vulkan")
