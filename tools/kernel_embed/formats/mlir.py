"""MLIR text with gpu.binary objects, as FlyDSL dumps it. Gives the code objects inside."""

from __future__ import annotations

import re

from ..codec import Zstd
from ..errors import InputError, malformed
from ..model import Code, encode
from . import read_inner
from .text import STRING, cut_short, top_level, without_comments

_FORMATS = ("hsa", "cubin", "fatbin", "ptx", "spirv")
_MARK = re.compile(r"#gpu\.object<|#gpu<object<|\bgpu\.(?:binary|module)\b")
_OBJECT = re.compile(rf"{STRING}|(#gpu\.object<|#gpu<object<)", re.S)
_TOKEN = re.compile(rf"{STRING}|#[\w.$-]+|\boffload\s*=|->|[<>\[\]{{}}()]", re.S)
_STRING_ALIAS = re.compile(rf"^(#[\w.$-]+)\s*=\s*({STRING})", re.M)
_ESCAPE = re.compile(rb"\\([0-9a-fA-F]{2}|.?)", re.S)
_ESCAPED = {b"\\": b"\\", b'"': b'"', b"n": b"\n", b"t": b"\t"}


def recognises(text: str) -> bool:
    return bool(_MARK.search(text))


def read(data: bytes, codec: Zstd | None) -> list[Code]:
    text = without_comments(data)
    top_level(text)  # Refuses a module that is cut short after a whole object.
    aliases = dict(_STRING_ALIAS.findall(text))
    codes: list[Code] = []
    at = 0
    while match := _OBJECT.search(text, at):
        at = match.end()
        if match[1]:
            literal, at = _payload(text, at, aliases)
            codes.append(read_inner(_unescape(literal), _FORMATS, f"object {len(codes)}", codec))
    if not codes:
        raise InputError(
            "is MLIR with no compiled #gpu.object", "take the output of gpu-module-to-binary"
        )
    return codes


def _payload(text: str, start: int, aliases: dict[str, str]) -> tuple[str, int]:
    """An object's last string outside any brackets, and where the object ends."""
    depth, literal = 1, ""
    for match in _TOKEN.finditer(text, start):
        token = match[0]
        if token in ("<", "[", "{", "("):
            depth += 1
        elif token in (">", "]", "}", ")"):
            depth -= 1
        elif depth == 1 and token.startswith("offload"):
            raise InputError("holds LLVM bitcode", "run gpu-module-to-binary with format=bin")
        elif depth == 1:
            literal = token if token[0] == '"' else aliases.get(token, literal)
        if not depth:
            return literal, match.end()
    raise cut_short("a #gpu.object")


def _unescape(literal: str) -> bytes:
    def replacement(match: re.Match[bytes]) -> bytes:
        if len(match[1]) == 2:
            return bytes([int(match[1], 16)])
        if match[1] not in _ESCAPED:
            raise malformed("an MLIR string with an unknown escape")
        return _ESCAPED[match[1]]

    return _ESCAPE.sub(replacement, encode(literal[1:-1]))
