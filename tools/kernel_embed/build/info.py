"""Info files: what a user states about kernels, where their format does not. See docs/formats.md."""

from __future__ import annotations

import json
import os
from collections.abc import Container, Sequence
from typing import Any

from ..errors import InputError
from ..formats import refuse_lfs_pointer
from ..formats.text import without_comments
from ..model import ARG_TEXTS, KERNEL_NUMBERS, U32_MAX, Arg, Entry, Kernel
from . import globs

MAX_SIZE = 16 << 20
_FIELDS = ("name", "key", "aliases", "args", "launch_tags", "workgroup_size", *KERNEL_NUMBERS)
# Only where the reader may have missed a kernel can a statement add one.
_OPEN_FORMATS = ("metal", "metallib")
_FIX = "correct it; docs/formats.md lists the fields"


class Statement:
    """Facts about the kernels of one name, in the entries whose keys match."""

    def __init__(self, file: str, number: int, value: object) -> None:
        fields = _object(value, _FIELDS, "a kernel")
        self.file = file
        self.place = (file, number)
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

    def apply(self, entry: Entry, by_name: dict[str, list[Kernel]]) -> bool:
        if self.key and self.key != entry.key and not globs.matches(self.key, entry.key):
            return False
        if self.name not in by_name and self.key and entry.format in _OPEN_FORMATS:
            by_name[self.name] = [Kernel(self.name, "metal")]
            entry.kernels += by_name[self.name]
        for kernel in by_name.get(self.name, ()):
            names = dict.fromkeys((kernel.name, *kernel.aliases, *self.aliases))
            kernel.aliases = tuple(names)[1:]
            for name, value in self.facts.items():
                setattr(kernel, name, value)
        return self.name in by_name


class Statements:
    """The statements of some files, filed so that an entry meets only those that may concern it."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._all = [statement for path in paths for statement in _load(path)]
        self._by_key: dict[str, list[int]] = {}
        self._by_name: dict[str, list[int]] = {}
        self._with_globs: list[int] = []
        for number, statement in enumerate(self._all):
            if statement.key:
                self._by_key.setdefault(statement.key.strip("/"), []).append(number)
            if not (statement.key and globs.is_literal(statement.key)):
                self._by_name.setdefault(statement.name, []).append(number)
                self._with_globs += [number] if statement.key else []

    def __bool__(self) -> bool:
        return bool(self._all)

    def apply(self, entry: Entry) -> list[tuple[str, int]]:
        """Applies them in order, and returns the places of those that found a kernel."""
        by_name: dict[str, list[Kernel]] = {}
        for kernel in entry.kernels:
            by_name.setdefault(kernel.name, []).append(kernel)
        parts = entry.key.split("/")
        numbers = set(self._with_globs if entry.format in _OPEN_FORMATS else ())
        for start in range(len(parts)):
            numbers.update(self._by_key.get("/".join(parts[start:]), ()))
        for name in by_name:
            numbers.update(self._by_name.get(name, ()))
        statements = [self._all[number] for number in sorted(numbers)]
        return [each.place for each in statements if each.apply(entry, by_name)]

    def unmatched(self, places: Container[tuple[str, int]]) -> list[Statement]:
        return [statement for statement in self._all if statement.place not in places]


def _load(path: str) -> list[Statement]:
    try:
        with open(path, "rb") as file:
            data = file.read(min(os.path.getsize(path), MAX_SIZE) + 1)
        document = _object(_parse(data), ("kernels",), "the file")
        items = _list(document.get("kernels"), "kernels")
        return [Statement(path, number, item) for number, item in enumerate(items)]
    except InputError as error:
        raise error.in_file(path) from None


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
    values: dict[str, Any] = {
        name: _text(item, name) if name in ARG_TEXTS else _number(item, name)
        for name, item in _object(value, Arg._fields, "an argument").items()
    }
    return Arg(**values)


def _object(value: object, known: tuple[str, ...], what: str) -> dict[str, object]:
    if not isinstance(value, dict):
        raise InputError(f"{what} must be a JSON object", _FIX)
    for name in value:
        if name not in known:
            import difflib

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
