"""What a C++ build needs around a pack. Bazel fills the same templates, in rules/private/emit.bzl."""

from __future__ import annotations

import os


def template(name: str, **values: str) -> str:
    """The template with each %{name} replaced. Values are never scanned for further marks."""
    with open(os.path.join(os.path.dirname(__file__), "templates", name), encoding="utf-8") as file:
        first, *rest = file.read().split("%{")
    return first + "".join(values[key] + text for key, text in (r.split("}", 1) for r in rest))


def runtime_dir() -> str:
    """The C++ runtime's sources: within the installed package, or in a checkout."""
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    installed = os.path.join(package, "runtime")
    if os.path.isdir(installed):
        return installed
    return os.path.normpath(os.path.join(package, "..", "..", "rules", "runtime"))


_ESCAPES = [
    chr(byte)
    if chr(byte).isascii() and (chr(byte).isalnum() or chr(byte) in "/._+- ")
    else f"\\{byte:03o}"
    for byte in range(256)
]


def quoted(data: bytes) -> str:
    """A string literal that C++ and the assembler both read as exactly these bytes."""
    return '"' + data.decode("latin-1").translate(_ESCAPES) + '"'
