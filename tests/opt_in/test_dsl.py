"""What the real DSL packages have just written. tools/run_tests builds examples/dsl first."""

import json

import pytest

from kernel_embed import formats
from tests.support import EXAMPLES, read_files

pytestmark = pytest.mark.opt_in
BUILT = EXAMPLES / "dsl/bazel-bin"


@pytest.mark.parametrize("arch", ["gfx942", "gfx950"])
@pytest.mark.parametrize(
    ("dsl", "container"), [("flydsl", "*.mlir"), ("wave", "*.vmfb"), ("tvm", "*.so")]
)
def test_we_take_out_the_bytes_that_the_tool_hands_out(dsl, container, arch):
    folder = BUILT / dsl / "compiled" / arch
    ((data,), (own_copy,)) = (
        read_files(folder, container).values(),
        read_files(folder, "*.hsaco").values(),
    )
    assert [(code.archs, code.data) for code in formats.read(data)] == [((arch,), own_copy)]


@pytest.mark.parametrize("arch", ["gfx942", "gfx950"])
def test_waves_launch_information(arch):
    folder = BUILT / "wave/compiled" / arch
    launch = json.loads((folder / "dots.json").read_text())
    (kernel,) = formats.read((folder / "dots.vmfb").read_bytes())[0].kernels
    assert (list(kernel.workgroup_size), kernel.shared_bytes) == (
        launch["block"],
        launch["shared_bytes"],
    )
