"""Links the runtime for other systems. zig takes minutes to build each one's C++ library."""

import pytest

from tests.support import HSA, kernel_embed, probe, read_files, run, zig

pytestmark = pytest.mark.opt_in
RUNNERS = {"x86-linux-musl": "qemu-i386", "x86_64-linux-musl": "env"}


@pytest.mark.parametrize("target", zig.TARGETS)
def test_a_program_links_and_has_its_bytes(tmp_path, target):
    objects = zig.compile_probe(tmp_path, target, without=("zstd.cc", "pack.cc"))
    zig.zig(tmp_path, target, *objects, "-o", "program.exe")
    if target in RUNNERS:
        printed = run(RUNNERS[target], tmp_path / "program.exe", tmp_path).stdout
        probe.assert_holds(probe.parse(printed), read_files(HSA), alignment=4096)
    kernel_embed("extract", "program.exe", "-o", "out", cwd=tmp_path)
    assert read_files(tmp_path / "out") == read_files(HSA)
