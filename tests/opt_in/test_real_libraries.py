"""`audit` on published wheels and on a ROCm library, held to cubloaty and to LLVM's tools."""

import json
import sys

import pytest

from tests.support import downloads, kernel_embed, run

pytestmark = pytest.mark.opt_in
_LINUX = [
    "--python-version=3.11",
    "--platform=manylinux2014_x86_64",
    "--platform=manylinux_2_27_x86_64",
]
WHEELS = {
    "nvidia-curand-cu12==10.3.10.19": _LINUX,
    "cupy-cuda12x==13.6.0": _LINUX,
    "nvidia-nvjpeg-cu12==12.4.0.76": ["--platform=win_amd64"],
}


def audited(path):
    return json.loads(kernel_embed("audit", path, "--json").stdout)["binaries"]


def cubloaty(path):
    site = downloads.installed("cubloaty==0.2.0b1")
    output = run(
        sys.executable, site / "bin/cubloaty", path, "--format=json", env={"PYTHONPATH": site}
    )
    return json.loads(output.stdout)["architectures"]


@pytest.mark.parametrize("requirement", WHEELS)
def test_a_cuda_wheel_agrees_with_cubloaty(requirement, tmp_path):
    binaries = audited(downloads.wheel(requirement, *WHEELS[requirement]))
    assert binaries
    for binary in binaries:
        path = downloads.unpacked(requirement) / binary["path"]
        if path.suffix == ".dll":  # cubloaty reads only ELF, so LLVM cuts the section out for it.
            run(
                "llvm-objcopy-22",
                f"--dump-section=.nv_fatb={tmp_path}/fatbin",
                path,
                tmp_path / "copy",
            )
            path = tmp_path / "fatbin"
        theirs = cubloaty(path)
        assert binary["images_by_arch"] == {arch: each["images"] for arch, each in theirs.items()}
        for arch, each in theirs.items():
            # Its size in the file also has each entry's header, which may hold a name and options.
            headers = each["file_size"] - binary["bytes_by_arch"][arch]
            assert 64 * each["images"] <= headers <= 256 * each["images"]


def test_a_rocm_library_agrees_with_llvm(tmp_path):
    run("apt-get", "download", "librocrand1", cwd=tmp_path)
    run("dpkg", "-x", *tmp_path.glob("*.deb"), tmp_path / "files")
    (binary,) = audited(tmp_path / "files")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/lib").symlink_to(binary["path"])
    run("llvm-objdump-22", "--offloading", "lib", cwd=tmp_path / "out")
    sizes, counts = {}, {}
    for path in (tmp_path / "out").glob("*amdhsa--*"):
        arch = path.name.partition("amdhsa--")[2]
        sizes[arch], counts[arch] = (
            sizes.get(arch, 0) + path.stat().st_size,
            counts.get(arch, 0) + 1,
        )
    assert len(sizes) > 3 and (binary["bytes_by_arch"], binary["images_by_arch"]) == (sizes, counts)
