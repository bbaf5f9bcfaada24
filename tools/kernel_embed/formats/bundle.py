"""Clang offload bundles, plain and compressed, as ClangOffloadBundler defines them."""

from __future__ import annotations

import hashlib
import zlib

from ..codec import HOW_TO_READ, Zstd
from ..errors import InputError, malformed
from ..model import Code, decode
from . import read_inner
from .binary import Budget, Cursor, check_inflated_size, span, unpack

_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
_ZLIB, _ZSTD = 0, 1
# After the magic, version and method: the file's size (not in version 1), the inflated size, a hash.
_COMPRESSED_HEADERS = {1: "<IQ", 2: "<IIQ", 3: "<QQQ"}


def read(data: bytes, codec: Zstd | None) -> list[Code]:
    code = Code("bundle", data, (), [])
    plain = data if data.startswith(_MAGIC) else _inflate(data, codec)
    if plain is None:
        code.notes.append(f"is compressed with zstd, so it is found by key only. {HOW_TO_READ}")
        return [code]
    cursor = Cursor(plain, len(_MAGIC))
    budget = Budget(len(plain))
    for _ in range(cursor.count("<Q", 24, "the bundle's entry table")):
        offset, size, id_size = cursor.unpack("<QQQ", "a bundle entry")
        entry_id = decode(cursor.take(id_size, "a bundle entry's ID"))
        where = f"bundle entry {entry_id[:100]}"
        contents = span(plain, offset, size, where)
        budget.spend(size)
        if entry_id.startswith("host-"):
            continue
        if "-amdgcn-" not in entry_id or contents.startswith(b"BC\xc0\xde"):
            code.notes.append(f"{where} is no code object, so its kernels are found by key only")
            continue
        inner = read_inner(contents, "hsa", where)
        code.archs += inner.archs
        code.kernels += inner.kernels
        code.notes += inner.notes
    if not code.archs and not code.notes:
        raise InputError("is an offload bundle with no device code", "build it with --offload-arch")
    code.archs = tuple(sorted(set(code.archs)))
    return [code]


def _inflate(data: bytes, codec: Zstd | None) -> bytes | None:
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
    stored = cursor.take(end - cursor.offset, "the compressed bundle")
    check_inflated_size(size)
    if method == _ZSTD:
        if codec is None:
            return None
        plain = codec.decompress(stored, size)
    else:
        try:
            plain = zlib.decompressobj().decompress(stored, size + 1)
        except zlib.error as error:
            raise malformed(f"a compressed bundle that zlib refuses ({error})") from None
    actual = int.from_bytes(hashlib.md5(plain, usedforsecurity=False).digest()[:8], "little")
    if len(plain) != size or actual != digest or not plain.startswith(_MAGIC):
        raise malformed("a compressed bundle whose contents do not match its header")
    return plain
