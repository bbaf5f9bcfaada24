"""Seeded property tests: whatever is done to a file, its reader parses it or refuses it cleanly."""

import contextlib
import functools
import io
import random
import resource

import pytest

from kernel_embed import formats
from kernel_embed.codec import PackageZstd
from kernel_embed.errors import InputError
from kernel_embed.model import Entry, Index
from kernel_embed.pack.index_writer import write_index
from kernel_embed.pack.shard_writer import ShardWriter
from tests.support import DATA, EXAMPLES, compilers
from tests.support.metallib import metallib_double

BINARY = {
    "hsa": lambda: compilers.code_object("gfx942"),
    "bundle": lambda: compilers.bundle("gfx942"),
    "compressed_bundle": lambda: compilers.bundle("gfx942", flags=("--offload-compress",)),
    "cubin": (EXAMPLES / "cuda/saxpy.cubin").read_bytes,
    "fatbin": (EXAMPLES / "cuda/saxpy.fatbin").read_bytes,
    "spirv": compilers.spirv,
    "metallib": functools.partial(metallib_double, "add", "blur"),
    "vmfb": (DATA / "dsl/wave/dots.vmfb").read_bytes,
    "tvm": (DATA / "dsl/tvm/shift.metal.bin").read_bytes,
    "tvm_library": (DATA / "dsl/tvm/shift.so").read_bytes,
}
TEXT = {
    "ptx": (EXAMPLES / "cuda/saxpy.ptx").read_bytes,
    "metal": (EXAMPLES / "multi_arch/add.metal").read_bytes,
    "mlir": (DATA / "dsl/flydsl/scale_gpu_module_to_binary.mlir").read_bytes,
}


def read_and_index(data):
    """What a reader accepts must also fit in a pack."""
    writer, entries = ShardWriter(io.BytesIO(), "", None), []
    for number, code in enumerate(formats.read(data, PackageZstd())):
        entries.append(Entry(str(number), code.format, code.archs, code.kernels, 1, ""))
        writer.add(entries[-1], code.data)
    writer.finish()
    write_index(Index("", entries, [writer.shard]))


@pytest.mark.parametrize("format", BINARY)
def test_every_cut_is_refused(format):
    data, rng = BINARY[format](), random.Random(format)
    for end in [*range(100), *rng.sample(range(len(data)), 100), len(data) - 1]:
        with pytest.raises(InputError):
            formats.read(data[:end], PackageZstd())


@pytest.mark.parametrize("format", [*BINARY, *TEXT])
def test_mutations_parse_or_are_refused(format):
    data, rng = {**BINARY, **TEXT}[format](), random.Random(format)
    patches = [
        b"\xff" * 8,
        b"\0\0\0\xc0",
        b"\0" * 4,
        b"\xff\xff\xff\x7f",
        b"{",
        b"}",
        b'"',
        b"(",
        b"9" * 12,
    ]
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    refused = 0
    for _ in range(600):
        mutant = bytearray(data)
        for _ in range(rng.randint(1, 3)):
            # Headers and tables lie near the ends.
            at = rng.choice(
                [
                    rng.randrange(len(data)),
                    rng.randrange(128),
                    len(data) - 1 - rng.randrange(len(data) // 4),
                ]
            )
            patch = rng.choice([rng.randbytes(1), rng.choice(patches)])
            mutant[at : at + len(patch)] = patch
        try:
            read_and_index(bytes(mutant[: rng.choice([None, None, rng.randrange(len(data))])]))
        except InputError as error:
            assert error.cause and error.fix
            refused += 1
    assert 0 < refused < 600 or format == "compressed_bundle"
    # No length field, though it claimed gigabytes, was believed. The unit is KiB.
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - memory < 100_000


@pytest.mark.parametrize(
    "start", [b".version 9.0\n.target sm_90\n", b"#include <metal_stdlib>\n", b"gpu.binary "]
)
@pytest.mark.parametrize(
    "unit",
    [
        b"{",
        b"(",
        b"[[",
        b'"',
        b"/*",
        b" ",
        b"\n",
        b"\\",
        b".entry a(",
        b".shared ",
        b"namespace a {",
        b"#gpu.object<",
        b"kernel ",
    ],
)
def test_repetitive_text_neither_hangs_nor_overflows_the_stack(start, unit):
    with contextlib.suppress(InputError):
        assert formats.read(start + unit * 100_000)[0].kernels == []
