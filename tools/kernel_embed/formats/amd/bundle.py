"""Clang offload bundles, plain and compressed, as ClangOffloadBundler defines them."""

from __future__ import annotations

import hashlib
import zlib

from ... import needs
from ...arch import AMD_SPIRV, UNREAD, Target
from ...codec import HOW_TO_READ, Zstd
from ...errors import InputError, malformed
from ...model import Code, Image, decode
from ..binary import Budget, Bytes, Cursor, check_inflated_size, note_rest, span, unpack
from ..inner import read_inner
from ..spirv import kernels as spirv
from . import hsa

_HSA, _SPIRV = {"hsa": hsa.read}, {"spirv": spirv.read}
_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
_ZLIB, _ZSTD = 0, 1
# After the magic, version and method: the file's size (not in version 1), the inflated size, a hash.
_COMPRESSED_HEADERS = {1: "<IQ", 2: "<IIQ", 3: "<QQQ"}


def read(data: Bytes, codec: Zstd | None) -> list[Code]:
    code = Code("bundle", data, [], (Image("", is_unread=True),))
    if data[: len(_MAGIC)] == _MAGIC:
        end = _read_entries(code, data)
    else:
        plain, end = _inflate(data, codec)
        if plain is None:
            code.notes.append(f"is compressed with zstd, so it is found by key only. {HOW_TO_READ}")
        else:
            note_rest(code, plain, _read_entries(code, memoryview(plain)))
        need = needs.of_compressed_bundle(unpack("<H", data, 4, "the bundle's version")[0])
        code.images = tuple(each._replace(needs=(*each.needs, need)) for each in code.images)
    code.data = data[:end]
    return [code]


def _read_entries(code: Code, bundle: Bytes) -> int:
    """Adds the entries to `code`, and returns where the bundle ends."""
    cursor = Cursor(bundle, len(_MAGIC))
    budget = Budget(len(bundle))
    images: dict[str, Image] = {}
    end = 0
    for _ in range(cursor.count("<Q", 24, "the bundle's entry table")):
        offset, size, id_size = cursor.unpack("<QQQ", "a bundle entry")
        entry_id = decode(cursor.take(id_size, "a bundle entry's ID"))
        if not entry_id:
            raise malformed("a bundle entry with no ID")
        where = f"bundle entry {entry_id[:100]}"
        contents = span(bundle, offset, size, where)
        budget.spend(size)
        end = max(end, offset + size)
        if entry_id.startswith("host-"):
            if size:
                code.notes.append(f"{where} is {size} bytes of host code, which are not read")
            continue
        inner = _read_entry(entry_id, contents, where)
        (image,) = inner.images
        code.notes += inner.notes
        if image.target not in images:
            images[image.target] = image
            code.kernels += inner.kernels
        elif inner.kernels:
            code.notes.append(f"{where} is never loaded, since HIP takes the first for its target")
    if not images:
        raise InputError("is an offload bundle with no device code", "build it with --offload-arch")
    code.images = tuple(sorted(images.values()))
    return max(end, cursor.offset)


def _read_entry(entry_id: str, contents: Bytes, where: str) -> Code:
    arch = _stated_arch(entry_id)
    is_bitcode = contents[:4] == b"BC\xc0\xde"
    if is_bitcode or not ("-amdgcn-" in entry_id or "-amdhsa" in entry_id):
        what = "LLVM bitcode" if is_bitcode else "no AMD code"
        note = f"{where} is {what}, so its kernels are found by key only"
        return Code("", contents, [], (Image(arch, is_unread=True),), notes=[note])
    if arch != AMD_SPIRV:
        return read_inner(contents, _HSA, where)
    inner = read_inner(contents, _SPIRV, where)
    inner.images = (Image(arch, (needs.AMD_SPIRV,)),)
    for kernel in inner.kernels:
        kernel.target = arch
    return inner


def _stated_arch(entry_id: str) -> str:
    """An ID is a kind, a triple and a target ID, joined by hyphens."""
    if entry_id.endswith(AMD_SPIRV) or "-spirv64-amd-" in entry_id:
        return AMD_SPIRV
    target = entry_id[entry_id.find("-gfx") + 1 :]
    return target if Target(target).is_processor else UNREAD


def _inflate(data: Bytes, codec: Zstd | None) -> tuple[bytes | None, int]:
    """The plain bundle, if we can have it, and where the compressed one ends."""
    version, method = unpack("<HH", data, 4, "the compressed bundle's header")
    if version not in _COMPRESSED_HEADERS or method not in (_ZLIB, _ZSTD):
        raise InputError(
            f"is a compressed bundle of version {version} and method {method}, which we cannot read",
            "build it with --no-offload-compress",
        )
    cursor = Cursor(data, 8)
    *total, size, digest = cursor.unpack(
        _COMPRESSED_HEADERS[version], "the compressed bundle's header"
    )
    end = total[0] if total else len(data)
    if end <= cursor.offset:
        raise malformed("a compressed bundle with no contents")
    check_inflated_size(size)
    stored = span(data, cursor.offset, end - cursor.offset, "the compressed bundle")
    if method == _ZSTD:
        length = _zstd_frame_size(stored)
        end = end if total else cursor.offset + length
        if codec is None:
            return None, end
        plain = codec.decompress(bytes(stored[:length]), size)
    else:
        inflater = zlib.decompressobj()
        try:
            plain = inflater.decompress(stored, size + 1)
        except zlib.error as error:
            raise malformed(f"a compressed bundle that zlib refuses ({error})") from None
        end -= 0 if total else len(inflater.unused_data)
    actual = int.from_bytes(hashlib.md5(plain, usedforsecurity=False).digest()[:8], "little")
    if len(plain) != size or actual != digest or not plain.startswith(_MAGIC):
        raise malformed("a compressed bundle whose contents do not match its header")
    return plain, end


def _zstd_frame_size(data: Bytes) -> int:
    """Found from the headers of its blocks, as RFC 8878 lays them out, so with no codec."""
    (descriptor,) = unpack("<4xB", data, 0, "a zstd frame")
    single_segment = descriptor >> 5 & 1
    at = 6 - single_segment + (0, 1, 2, 4)[descriptor & 3]
    at += (single_segment, 2, 4, 8)[descriptor >> 6]
    is_last = 0
    while not is_last:
        header = int.from_bytes(span(data, at, 3, "a zstd block"), "little")
        if not header:
            raise malformed("zeros where a zstd block should be")
        is_last, is_run = header & 1, header >> 1 & 3 == 1
        at += 3 + (1 if is_run else header >> 3)
    return len(span(data, 0, at + (descriptor & 4), "a zstd frame"))
