"""Tells Make and Ninja what an output was made from."""

from __future__ import annotations

import os

from ..model import encode


def rule(target: str, inputs: list[str]) -> bytes:
    """The target is spelled as the user did, since Make and Ninja compare names as text."""

    def escaped(path: str) -> str:
        for character in "# " if os.name == "nt" else "#: ":
            path = path.replace(character, "\\" + character)
        return path.replace("$", "$$")

    names = [escaped(os.path.abspath(path)) for path in dict.fromkeys(inputs)]
    first = " \\\n  ".join([escaped(os.path.normpath(target)) + ":", *names])
    # With a rule of its own, an input that was deleted is no error.
    return encode("\n".join([first, *(f"{name}:" for name in names), ""]))


def stamp(inputs: list[str]) -> bytes:
    """Changes when a file does, or when a link comes to lead elsewhere, even to an older file."""
    lines = []
    for path in filter(os.path.isfile, inputs):
        status = os.stat(path)
        lines.append(f"{path} {os.path.realpath(path)} {status.st_size} {status.st_mtime_ns}\n")
    return encode("".join(lines))
