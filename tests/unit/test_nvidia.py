import re

import pytest

from kernel_embed import formats
from kernel_embed.codec import PackageZstd
from kernel_embed.errors import InputError
from tests.support import DATA, compilers, run

# By C++'s layout rules, from kernels.cu.
ARGS = {
    "saxpy": [(0, 4), (4, 4), (8, 8), (16, 8)],
    "_Z5mixedc8SettingsPi": [(0, 1), (8, 32), (40, 8)],
    "large": [(0, 8), (8, 8000)],
}
GENCODE = (
    "-gencode=arch=compute_80,code=sm_80",
    "-gencode=arch=compute_90a,code=sm_90a",
    "-gencode=arch=compute_100f,code=sm_100f",
    "-gencode=arch=compute_90,code=compute_90",
)
FATBIN_ARCHS = ("compute_90", "sm_100f", "sm_80", "sm_90a")


def args_of(kernels):
    return {kernel.name: [(arg.offset, arg.size) for arg in kernel.args] for kernel in kernels}


@pytest.mark.parametrize("arch", ["sm_80", "sm_90", "sm_90a", "sm_100f", "sm_120"])
def test_cubin_agrees_with_what_ptxas_reports(tmp_path, arch):
    path = tmp_path / "k.cubin"
    report = run(
        compilers.cuda_tool("nvcc"),
        "-cubin",
        f"-arch={arch}",
        "-Xptxas=-v",
        DATA / "kernels.cu",
        "-o",
        path,
    )
    (code,) = formats.read(path.read_bytes())
    assert (code.format, code.archs) == ("cubin", (arch,))
    assert args_of(code.kernels) == ARGS
    used = dict(re.findall(r"entry function '(\w+)'.*?(Used [^\n]*)", report.stderr, re.S))
    for kernel in code.kernels:
        shared = re.search(r"(\d+) bytes smem", used[kernel.name])
        assert kernel.shared_bytes == (int(shared[1]) if shared else 0)
        assert f"Used {kernel.vector_registers} registers" in used[kernel.name]
        assert kernel.args_size == sum(ARGS[kernel.name][-1])
        assert kernel.max_workgroup_size == (256 if kernel.name == "saxpy" else 0)


def test_cubin_from_triton():
    (code,) = formats.read((DATA / "dsl/triton/add.cubin").read_bytes())
    assert (code.archs, code.kernels[0].workgroup_size) == (("sm_90a",), (128, 1, 1))


def test_relocatable_cubin_is_refused():
    with pytest.raises(InputError, match="-dlink"):
        formats.read(compilers.nvcc("-cubin", "-rdc=true", "-arch=sm_90"))


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\r").rstrip(),
        lambda text: b"/* .target sm_50\n.entry ghost() { */ // .entry ghost2() {\n" + text + b"\0",
        lambda text: text.replace(b",\n", b", // caf\xe9, (or not)\n"),
    ],
)
@pytest.mark.parametrize("debug", [(), ("-G",)])
def test_ptx_as_people_save_it(saved, debug):
    data = saved(compilers.nvcc("-ptx", "-arch=compute_90a", *debug))
    (code,) = formats.read(data)
    assert (code.format, code.archs, code.data) == ("ptx", ("compute_90a",), data)
    assert args_of(code.kernels) == ARGS
    saxpy = next(kernel for kernel in code.kernels if kernel.name == "saxpy")
    assert (saxpy.max_workgroup_size, saxpy.shared_bytes) == (256, 256)


def test_ptx_cut_within_a_kernel_is_refused():
    text = compilers.nvcc("-ptx", "-arch=compute_90a")
    for end in (text.index(b".entry") + 7, text.index(b"saxpy_param_2"), text.rindex(b"}")):
        with pytest.raises(InputError, match="truncated"):
            formats.read(text[:end])


@pytest.mark.parametrize("mode", ["none", "speed", "size"])
def test_fatbin_plain_lz4_and_zstd(mode):
    data = compilers.nvcc(
        "-fatbin",
        *GENCODE,
        f"--compress-mode={mode}",
        *["-Xfatbin=-compress-all"][: mode != "none"],
    )
    (code,) = formats.read(data, PackageZstd() if mode == "size" else None)
    assert (code.format, code.archs, code.notes) == ("fatbin", FATBIN_ARCHS, [])
    for arch in FATBIN_ARCHS:
        assert args_of(k for k in code.kernels if k.target == arch) == ARGS


def test_fatbin_with_no_codec_still_knows_its_archs():
    (code,) = formats.read(
        compilers.nvcc("-fatbin", *GENCODE, "--compress-mode=size", "-Xfatbin=-compress-all")
    )
    assert (code.archs, code.kernels) == (FATBIN_ARCHS, [])
    assert "read_compressed = True" in code.notes[0]


def test_ptx_written_by_hand():
    ptx = b""".version 8.0
.target sm_80
.shared .u32 x[16], y[16], unused[99];
.func (.param .b32 r) helper() { .shared .align 4 .b8 own[1024]; st.shared.u32 [y], 0; ret; }
.visible .entry a(.param .u32 n) .pragma "nounroll"; { st.shared.u32 [x], 0; call (r), helper; }
.visible .entry b() { ret; }
"""
    kernels = formats.read(ptx)[0].kernels
    assert [(k.name, len(k.args), k.shared_bytes) for k in kernels] == [("a", 1, 1152), ("b", 0, 0)]
