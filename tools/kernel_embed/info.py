"""Info files: what a user states about kernels, where their format does not. See docs/formats.md."""

from __future__ import annotations

import difflib
import functools
import json

from . import files
from .errors import InputError
from .formats import refuse_lfs_pointer
from .formats.text import without_comments
from .model import ARG_NUMBERS, ARG_TEXTS, KERNEL_NUMBERS, U32_MAX, Arg, Entry, Kernel
from .sources import matches

MAX_SIZE = 16 << 20
_FIELDS = ("name", "key", "aliases", "args", "launch_tags", "workgroup_size", *KERNEL_NUMBERS)
_FIX = "correct it; docs/formats.md lists the fields"


class Statement:
    """Facts about the kernels of one name, in the entries whose keys match."""

    def __init__(self, file: str, value: object) -> None:
        fields = _object(value, _FIELDS, "a kernel")
        self.file = file
        self.name = _text(fields.pop("name", None), "name")
        self.key = _text(fields.pop("key", ""), "key")
        self.aliases = _texts(fields.pop("aliases", []), "aliases")
        self.facts = {name: _fact(name, value) for name, value in fields.items()}

    def matches_nothing(self) -> InputError:
        where = f" under the key '{self.key}'" if self.key else ""
        return InputError(
            f"no kernel is named '{self.name}'{where}",
            "take the name from `kernel-embed inspect`; a kernel that its file does not list needs a key",
            self.file,
        )

    def apply(self, entry: Entry) -> bool:
        if self.key and self.key != entry.key and not matches(self.key.split("/"), entry.key):
            return False
        kernels = [kernel for kernel in entry.kernels if kernel.name == self.name]
        # Only where the reader may have missed a kernel can a statement add one.
        if not kernels and self.key and entry.format in ("metal", "metallib"):
            kernels = [Kernel(self.name, "metal")]
            entry.kernels += kernels
        for kernel in kernels:
            names = dict.fromkeys((kernel.name, *kernel.aliases, *self.aliases))
            kernel.aliases = tuple(names)[1:]
            for name, value in self.facts.items():
                setattr(kernel, name, value)
        return bool(kernels)


def apply(statements: list[Statement], entries: list[Entry]) -> list[Statement]:
    """Applies the statements in order, and returns those that matched nothing."""
    by_name: dict[str, dict[Entry, None]] = {}
    for entry in entries:
        for kernel in entry.kernels:
            by_name.setdefault(kernel.name, {})[entry] = None
    metal = [entry for entry in entries if entry.format in ("metal", "metallib")]
    return [
        statement
        for statement in statements
        if not sum(map(statement.apply, {*by_name.get(statement.name, ()), *metal}))
    ]


@functools.lru_cache(maxsize=4)
def load(paths: tuple[str, ...]) -> list[Statement]:
    statements = []
    for path in paths:
        try:
            document = _object(_parse(files.read(path)), ("kernels",), "the file")
            statements += [
                Statement(path, item) for item in _list(document.get("kernels"), "kernels")
            ]
        except InputError as error:
            raise error.in_file(path) from None
    return statements


def _parse(data: bytes) -> object:
    refuse_lfs_pointer(data)
    if len(data) > MAX_SIZE:
        raise InputError(f"is over the {MAX_SIZE >> 20} MiB that an info file may be", "split it")
    try:
        return json.loads(without_comments(data), object_pairs_hook=_unique)
    except RecursionError:
        raise InputError("is nested too deeply for an info file", _FIX) from None
    except ValueError as error:
        raise InputError(f"is not JSON: {error}", "correct it") from None


def _unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields: dict[str, object] = {}
    for name, value in pairs:
        if name in fields:
            raise InputError(f"states '{name}' twice in one object", "keep one")
        fields[name] = value
    return fields


def _fact(name: str, value: object) -> object:
    if name == "args":
        return tuple(_arg(item) for item in _list(value, name))
    if name == "launch_tags":
        return _texts(value, name)
    if name == "workgroup_size":
        sizes = [_number(item, name) for item in _list(value, name)]
        if not 1 <= len(sizes) <= 3:
            raise InputError("'workgroup_size' must have one to three numbers", _FIX)
        return (*sizes, 1, 1)[:3]
    return _number(value, name)


def _arg(value: object) -> Arg:
    arg = Arg()
    for name, item in _object(value, ARG_TEXTS + ARG_NUMBERS, "an argument").items():
        setattr(arg, name, _text(item, name) if name in ARG_TEXTS else _number(item, name))
    return arg


def _object(value: object, known: tuple[str, ...], what: str) -> dict[str, object]:
    if not isinstance(value, dict):
        raise InputError(f"{what} must be a JSON object", _FIX)
    for name in value:
        if name not in known:
            nearest = difflib.get_close_matches(name[:40], known, 1, 0.0)[0]
            raise InputError(
                f"{what} has the unknown field '{name}'; the nearest is '{nearest}'", _FIX
            )
    return value


def _list(value: object, name: str) -> list[object]:
    if not isinstance(value, list):
        raise InputError(f"'{name}' must be a list", _FIX)
    return value


def _text(value: object, name: str) -> str:
    if not isinstance(value, str) or not value.isprintable():
        raise InputError(f"'{name}' must be a printable string in UTF-8", _FIX)
    return value


def _texts(value: object, name: str) -> tuple[str, ...]:
    return tuple(_text(item, name) for item in _list(value, name))


def _number(value: object, name: str) -> int:
    if type(value) is not int or not 0 <= value <= U32_MAX:
        raise InputError(f"'{name}' must be a whole number from 0 to {U32_MAX}", _FIX)
    return value
