"""A map's header and accessor, for builds outside Bazel."""

from __future__ import annotations

from ..model import Index
from . import template


def header(index: Index, aiter: bool) -> str:
    namespace, _, unique = index.namespace.rpartition("::")
    extras = ["aiter.h"] * aiter + ["sidecar.h"] * any(shard.file for shard in index.shards)
    return template(
        "map.h.tpl",
        namespace=namespace,
        unique=unique,
        includes="".join(
            f'#include "kernel_embed/{name}"  // IWYU pragma: export\n' for name in extras
        ),
        aiter=str(int(aiter)),
    )


def accessor(
    index: Index, members: list[Index], symbol: str, index_size: int, compressed: bool, lazy: bool
) -> str:
    """`symbol` is a pack: the map's one shard, unless that is a side-car, and then its index."""
    namespace, _, unique = index.namespace.rpartition("::")
    (shard,) = index.shards
    index_at = 0 if shard.file else shard.size // 8
    return template(
        "map.cc.tpl",
        namespace=namespace,
        unique=unique,
        part_declarations=f"KERNEL_EMBED_LOCAL extern const unsigned long long {symbol}[{index_at + index_size // 8}];",
        accessor_declarations="\n".join(_declaration(map) for map in (index, *members)),
        shard_cases="" if shard.file else f"  if (ordinal == 0) return {symbol};",
        member_cases="\n".join(
            f"  if (ordinal == {ordinal}) return &::{member.namespace}::kernels();"
            for ordinal, member in enumerate(members)
        ),
        index=f"{symbol} + {index_at}",
        shard="sidecar_shard" if shard.file else "linked_shard",
        load_blob="load_once" if lazy else "nullptr",
        decompress="zstd_decompress" if compressed else "nullptr",
    )


def _declaration(index: Index) -> str:
    namespace, _, unique = index.namespace.rpartition("::")
    function = "KERNEL_EMBED_API const ::kernel_embed::Map& kernels() noexcept;"
    return f"namespace {namespace} {{ inline namespace {unique} {{ {function} }} }}"
