import hashlib
import random
import re
import struct
import zlib

import msgpack as real_msgpack
import pytest

from kernel_embed import formats
from kernel_embed.arch.table import AMD
from kernel_embed.codec import PackageZstd
from kernel_embed.errors import InputError
from kernel_embed.formats import msgpack
from tests.support import DATA, LFS_POINTER, compilers, run
from tests.support.readelf import assert_agrees_with_llvm

NAMES = ["saxpy", "_Z6stagedILi128EEvc8SettingsPi", "no_arguments"]


@pytest.mark.parametrize(
    ("target", "version"),
    [
        ("gfx906", 4),
        ("gfx90a:xnack-", 4),
        ("gfx90a:sramecc-:xnack+", 5),
        ("gfx942", 5),
        ("gfx950:sramecc+", 6),
        ("gfx1100", 5),
        ("gfx1250", 6),
        ("gfx9-4-generic", 6),
        ("gfx11-generic", 6),
    ],
)
def test_agrees_with_llvm_readelf(tmp_path, target, version):
    path = tmp_path / "k.co"
    path.write_bytes(compilers.code_object(target, version))
    assert_agrees_with_llvm(path)
    (code,) = formats.read(path.read_bytes())
    assert code.archs == (target,)
    assert [kernel.name for kernel in code.kernels] == NAMES


def test_reads_an_object_with_no_section_table(tmp_path):
    path = tmp_path / "k.co"
    path.write_bytes(compilers.code_object("gfx942"))
    run("llvm-objcopy-22", "--strip-sections", path)
    assert [kernel.name for kernel in formats.read(path.read_bytes())[0].kernels] == NAMES


def test_the_table_has_each_of_clangs_processors_with_its_number_and_features():
    listing = run("clang-22", "--target=amdgcn-amd-amdhsa", "-print-supported-cpus")
    known = set(re.findall(r"gfx\S+", listing.stdout + listing.stderr))
    assert AMD.keys() - known == {"gfx940", "gfx941"}  # LLVM dropped these two.
    for name in known:
        flags = ["-triple=amdgcn-amd-amdhsa", f"-mcpu={name}", "--amdhsa-code-object-version=6"]
        data = compilers.output_of("llvm-mc-22", *flags, "-filetype=obj", "/dev/null")
        features = ("sramecc",) * bool(data[49] & 0xC) + ("xnack",) * bool(data[49] & 0x3)
        assert AMD[name][:2] == (data[48], features), name


def test_a_newer_processor_is_named_by_its_metadata():
    data = compilers.with_machine(compilers.code_object("gfx1100"), 0x7E)
    assert formats.read(data)[0].archs == ("amdgcn-0x7e",)
    assert formats.read(data.replace(b"--gfx1100", b"--gfx1400"))[0].archs == ("gfx1400",)


@pytest.mark.parametrize("version", [None, "2", "3"])
def test_reads_bundles(monkeypatch, version):
    monkeypatch.setenv("COMPRESSED_BUNDLE_FORMAT_VERSION", version or "3")
    flags = ("--offload-compress", f"-DVERSION={version}") if version else ()
    data = compilers.bundle("gfx90a:xnack-", "gfx942", flags=flags)
    assert data[:6] == (b"CCOB" + bytes([int(version), 0]) if version else b"__CLAN")
    (code,) = formats.read(data, PackageZstd())
    assert (code.format, code.archs, code.data) == ("bundle", ("gfx90a:xnack-", "gfx942"), data)
    assert [(k.name, k.target) for k in code.kernels] == [(n, t) for t in code.archs for n in NAMES]


def test_a_double_of_a_zlib_bundle():
    """Debian's clang compresses with zstd only, so the header here is our own."""
    plain = compilers.bundle("gfx942")
    body = zlib.compress(plain)
    digest = hashlib.md5(plain).digest()[:8]
    data = struct.pack("<4sHHII8s", b"CCOB", 2, 0, 24 + len(body), len(plain), digest) + body
    assert [kernel.name for kernel in formats.read(data)[0].kernels] == NAMES


def test_a_zstd_bundle_with_no_codec_says_how_to_have_it_read():
    (code,) = formats.read(compilers.bundle("gfx942", flags=("--offload-compress",)))
    assert (code.archs, code.kernels) == ((), [])
    assert "read_compressed = True" in code.notes[0]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: b"", "is empty"),
        (lambda: LFS_POINTER, "git lfs pull"),
        (lambda: b"\xef\xbb\xbf" + LFS_POINTER.replace(b"\n", b"\r\n"), "git lfs pull"),
        (lambda: b"name,size\n", "a text file"),
        (lambda: b"\x7fELF", "truncated"),
        (lambda: compilers.output_of("gcc", "-xc", "-c", "/dev/null"), "a host x86-64 ELF"),
        (lambda: compilers.code_object("gfx942")[:-1], "truncated"),
        (
            lambda: compilers.bundle(
                "gfx942", flags=("--no-gpu-bundle-output", "-c", "-fhip-emit-relocatable")
            ),
            "ld.lld -shared",
        ),
        (lambda: b"\x80\x04\x95" + bytes(20), "pickle"),
        (lambda: (DATA / "kernels.hip").read_text().encode("utf-16"), "UTF-16"),
    ],
)
def test_says_what_a_bad_file_is(make, message):
    with pytest.raises(InputError, match=message):
        formats.read(make())


def random_value(rng, depth=0):
    size = rng.choice([0, 1, 15, 16, 40, 300])
    makers = [
        lambda: rng.choice([None, True, False, rng.random()]),
        lambda: rng.choice([1, -1]) * rng.getrandbits(rng.choice([5, 7, 8, 16, 32, 63])),
        lambda: "é" * size,
        lambda: rng.randbytes(size),
        lambda: [random_value(rng, depth + 1) for _ in range(size % 20)],
        lambda: {"k" * rng.randrange(40): random_value(rng, depth + 1) for _ in range(size % 20)},
    ]
    return rng.choice(makers[: 4 if depth > 2 else 6])()


def test_msgpack_agrees_with_the_real_library():
    rng = random.Random(1)
    memo = msgpack.Memo(b"k", lambda value: value)
    for _ in range(300):
        data = real_msgpack.packb(random_value(rng))
        assert msgpack.decode(data, memo) == real_msgpack.unpackb(data, raw=True)
        with pytest.raises(InputError):
            msgpack.decode(data[: rng.randrange(len(data))], memo)


def test_msgpack_refuses_deep_nesting_and_false_counts():
    for data in (b"\x91" * 100_000, b"\xdd\xff\xff\xff\xff\0", b"\xdb\xff\xff\xff\xff"):
        with pytest.raises(InputError):
            msgpack.decode(data)
