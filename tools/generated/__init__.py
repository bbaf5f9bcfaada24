"""The checked-in files that are made from others. Bazel runs reference.py, for docs/reference.md."""

from __future__ import annotations

from . import tables


def files() -> dict[str, str]:
    """Each one's text, by its path from the repository root."""
    return {
        "rules/private/arch/tables.bzl": tables.starlark(),
        "rules/runtime/kernel_embed/internal/arch_table.inc": tables.cpp(),
        "tests/analysis/matching.bzl": tables.matching_cases(),
    }
