"""The checked-in files that are made from others."""

from __future__ import annotations

from . import reference, tables


def files() -> dict[str, str]:
    """Each one's text, by its path from the repository root."""
    return {
        "docs/reference.md": reference.markdown(),
        "rules/private/arch/tables.bzl": tables.starlark(),
        "rules/runtime/kernel_embed/internal/arch_table.inc": tables.cpp(),
        "tests/analysis/matching.bzl": tables.matching_cases(),
    }
