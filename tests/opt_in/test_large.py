import zlib

import pytest

pytestmark = pytest.mark.opt_in

BUILD = """
kernel_map(name = "beside", data_srcs = glob(["*.bin"]), storage = "sidecar")
probe("beside")
kernel_map(name = "within", data_srcs = glob(["*.bin"])[:4])
probe("within")
"""
SIZE = 512 << 20


def test_three_gigabytes_run_as_side_cars_and_are_refused_embedded(workspace):
    folder, expected = workspace.package("large", BUILD), {}
    for number in range(6):
        data = bytes([number + 1]) * SIZE
        (folder / f"{number}.bin").write_bytes(data)
        expected[f"{number}.bin"] = (SIZE, zlib.crc32(data))
    try:
        found = workspace.probe("large:beside")
        assert {key: (blob.size, blob.crc) for key, blob in found.items()} == expected
        assert workspace.program("large:beside_probe").stat().st_size < 1 << 20
        output = workspace.fails("//large:within_probe")
        assert 'set storage = "sidecar" (docs/guides/shipping.md)' in output
        assert "relocation" not in output
    finally:
        for name in expected:
            (folder / name).unlink()
