import array

import pytest

from kernel_embed import formats
from kernel_embed.errors import InputError
from tests.support import compilers, run
from tests.support.metallib import metallib_double


@pytest.mark.parametrize("environment", ["vulkan1.0", "vulkan1.3"])
@pytest.mark.parametrize("big_endian", [False, True])
def test_spirv(tmp_path, environment, big_endian):
    words = array.array("I", compilers.spirv("--target-env", environment))
    if big_endian:
        words.byteswap()
    (code,) = formats.read(words.tobytes())
    (kernel,) = code.kernels
    assert (code.format, code.archs, kernel.name, kernel.target) == ("spirv", (), "main", "vulkan")
    assert [(a.name, a.kind, a.set, a.binding, a.offset, a.size) for a in kernel.args] == [
        ("Settings", "uniform_buffer", 0, 0, 0, 0),
        ("picture", "image", 0, 1, 0, 0),
        ("results", "storage_buffer", 1, 3, 0, 0),
        ("count", "push_constant", 0, 0, 0, 4),
        ("bias", "push_constant", 0, 0, 16, 16),
    ]
    assert (kernel.workgroup_size, kernel.shared_bytes, kernel.args_size) == ((8, 4, 1), 128, 32)


def test_spirv_with_two_entry_points(tmp_path):
    for name in ("one", "two"):
        (tmp_path / name).write_bytes(
            compilers.spirv("--target-env", "vulkan1.3", "-e", name, "--sep", "main")
        )
    run("spirv-link", "--target-env", "vulkan1.3", "one", "two", "-o", "both", cwd=tmp_path)
    (code,) = formats.read((tmp_path / "both").read_bytes())
    assert [(k.name, len(k.args), k.shared_bytes) for k in code.kernels] == [
        ("one", 5, 128),
        ("two", 5, 128),
    ]


METAL = """// kernel void commented_out(device float* a) {}
#include <metal_stdlib>
#define MAKE(name) \\
  kernel void name(device float* a) {}
using namespace metal;
constant char text[] = "kernel void in_a_string() {";
float helper(float x) { return x; }
kernel void declared_only(device float* a);

[[max_total_threads_per_threadgroup(256)]]
kernel void blur(texture2d<float, access::read> in [[ texture(1) ]], /* a, b */
                 device const float* weights [[buffer(2)]],
                 constant uint& count,
                 uint2 at [[thread_position_in_grid]]) { if (count) { } }

namespace ops { [[kernel]] void fill(device half* out) {} }

template <typename T> kernel void copy(device T* out [[buffer(0)]]) {}
template [[host_name("copy_f32")]] kernel void copy<float>(device float* out [[buffer(0)]]);
"""


@pytest.mark.parametrize(
    "data",
    [METAL.encode(), METAL.replace("\n", "\r\n").encode("utf-8-sig"), METAL.rstrip().encode()],
    ids=["clean", "windows", "no_final_newline"],
)
def test_metal_source(data):
    (code,) = formats.read(data)
    assert (code.format, code.archs, code.data) == ("metal", (), data)
    assert {k.name: [(a.name, a.kind, a.binding) for a in k.args] for k in code.kernels} == {
        "blur": [("in", "texture", 1), ("weights", "buffer", 2), ("count", "buffer", 0)],
        "ops::fill": [("out", "buffer", 0)],
        "copy_f32": [("out", "buffer", 0)],
    }
    assert code.kernels[0].max_workgroup_size == 256


def test_opencl_source_is_not_taken_for_metal():
    with pytest.raises(InputError, match="a text file"):
        formats.read(b"kernel void add(global float* a) { a[get_global_id(0)] += 1; }")


def test_metallib_double():
    (code,) = formats.read(metallib_double("add", "blur"))
    assert (code.format, [(k.name, k.target) for k in code.kernels]) == (
        "metallib",
        [("add", "metal"), ("blur", "metal")],
    )
    (code,) = formats.read(metallib_double("add").replace(b"ENDT", b"????"))
    assert not code.kernels
    assert "info file" in code.notes[0]


def test_metal_in_other_peoples_styles():
    source = """#include <metal_stdlib>
#define IN 3
enum { Out = 1 };
MAKE(one)
kernel void after_macro(device float* a, device float* b [[buffer(0)]], constant float (&w)[4]) {
#if WIDE
  if (a[0] < 64) {
#else
  if (a[0] < 32) {
#endif
  }
}
namespace { __attribute__((unused)) kernel void named(
  device float* in [[buffer(IN)]], device float* out [[buffer(Out)]], sampler s [[sampler(Elsewhere)]]) {} }
template [[host_name("f_f32")]] kernel f_t f<float>;
"""
    (code,) = formats.read(source.encode())
    assert {k.name: [(a.name, a.binding) for a in k.args] for k in code.kernels} == {
        "after_macro": [("a", 1), ("b", 0), ("w", 2)],
        "named": [("in", 3), ("out", 1), ("s", 0)],
        "f_f32": [],
    }
    assert "bindings Elsewhere" in code.notes[0]


def test_spirv_matrices_have_their_strides(tmp_path):
    (tmp_path / "m.comp").write_text("""#version 450
layout(push_constant) uniform P { float s; mat3 m; layout(row_major) mat2x4 r; } p;
layout(binding = 0) buffer B { float x; };
void main() { x = p.s + p.m[0][0] + p.r[0][0]; }""")
    (kernel,) = formats.read(compilers.output_of("glslangValidator", "-V", tmp_path / "m.comp"))[
        0
    ].kernels
    assert [(arg.offset, arg.size) for arg in kernel.args[1:]] == [(0, 4), (16, 48), (64, 32)]
