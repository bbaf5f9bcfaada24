"""Text as people save it: with a BOM, any line ending, and comments."""

from __future__ import annotations

import re

from ..errors import Truncated
from ..model import decode
from .binary import Bytes

BOM = b"\xef\xbb\xbf"
UTF16_BOMS = (b"\xff\xfe", b"\xfe\xff")

# Strings are matched so that a // within one starts no comment. One ends at the first quote or
# line break that no backslash escapes; the first branch is the usual case. `re` keeps state for
# each repeat of a group, a hundred times the text's size, so no group here repeats without bound.
STRING = r'"(?:[^"\n]*(?<!\\)"|.*?(?:(?<!\\)(?:\\\\){0,4096}(?:"|(?=\n))|\Z))'
_STRING_OR_COMMENT = re.compile(rf"{STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_BRACE = re.compile(rf"{STRING}|[{{}}]", re.S)


def is_text(data: bytes) -> bool:
    """NVRTC and fatbinary leave NULs at the end of PTX."""
    return bool(data) and b"\0" not in data.rstrip(b"\0") and not data.startswith(UTF16_BOMS)


def as_text(data: Bytes) -> str:
    data = bytes(data)
    if data.startswith(UTF16_BOMS):
        data = data.decode("utf-16", "replace").encode()
    return decode(data.removeprefix(BOM).rstrip(b"\0")).replace("\r\n", "\n").replace("\r", "\n")


def lines(data: bytes) -> list[str]:
    return [line for line in as_text(data).split("\n") if line.strip()]


def without_comments(data: Bytes) -> str:
    """Each comment becomes a space and its line breaks, so that line numbers hold."""
    return _STRING_OR_COMMENT.sub(
        lambda match: match[0] if match[0][0] == '"' else " " + "\n" * match[0].count("\n"),
        as_text(data),
    )


def cut_short(what: str) -> Truncated:
    return Truncated(f"truncated: it ends within {what}", "copy or generate the file again")


def top_level(text: str) -> list[tuple[str, str]]:
    """The text as (what precedes a brace block, the block) pairs. The last block is empty."""
    pairs = []
    depth = start = opened = 0
    for match in _BRACE.finditer(text):
        if match[0] == "{":
            opened = opened if depth else match.start()
            depth += 1
        elif match[0] == "}" and depth:
            depth -= 1
            if not depth:
                pairs.append((text[start:opened], text[opened : match.end()]))
                start = match.end()
    if depth:
        raise cut_short("a { block")
    return [*pairs, (text[start:], "")]
