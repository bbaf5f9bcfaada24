"""Imports point one way, among modules, packages and C++ headers."""

import ast
import graphlib
import importlib.util
import re

import pytest

from tests.support import ROOT, RUNTIME

PACKAGE = ROOT / "tools/kernel_embed"


def module_imports():
    """For each module, the modules of ours that it imports anywhere in its text."""
    paths = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path
        for path in PACKAGE.rglob("*.py")
    }
    modules = {name.removesuffix(".__init__") for name in paths}
    graph = {}
    for name, path in paths.items():
        imported = graph.setdefault(name.removesuffix(".__init__"), set())
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level:
                relative = "." * node.level + (node.module or "")
                base = importlib.util.resolve_name(relative, name.rpartition(".")[0])
                named = [f"{base}.{alias.name}" for alias in node.names]
                imported.update(each if each in modules else base for each in named)
    return graph


def package_imports():
    graph = {}
    for module, imported in module_imports().items():
        own, *others = (".".join(name.split(".")[:2]) for name in (module, *imported))
        graph.setdefault(own, set()).update(set(others) - {own})
    return graph


def includes():
    return {
        path.relative_to(RUNTIME).as_posix(): re.findall(r'#include "(.*)"', path.read_text())
        for path in RUNTIME.rglob("*.h")
    }


@pytest.mark.parametrize("graph", [module_imports, package_imports, includes])
def test_there_is_no_circle(graph):
    assert len(list(graphlib.TopologicalSorter(graph()).static_order())) > 10


def test_nothing_imports_an_entry_point():
    entry_points = {"kernel_embed.actions", "kernel_embed.cli"}
    assert [name for name, used in package_imports().items() if used & entry_points] == []


def test_pip_installs_every_package():
    listed = set(
        re.findall(r'^    "(kernel_embed[\w.]*)",', (ROOT / "pyproject.toml").read_text(), re.M)
    )
    folders = (path.parent.relative_to(PACKAGE.parent) for path in PACKAGE.rglob("__init__.py"))
    only_for_bazel = {"kernel_embed.actions", "kernel_embed.compile"}
    assert {".".join(folder.parts) for folder in folders} - listed == only_for_bazel
