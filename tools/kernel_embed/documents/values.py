"""Checks the values in a JSON document. Each check raises ValueError with a message for the user."""

from __future__ import annotations

import json
from typing import TypeVar

from ..model import U32_MAX

T = TypeVar("T")

_WORDS = {
    dict: "a JSON object",
    list: "a list",
    str: "a string",
    int: "a whole number",
    bool: "true or false",
}


def typed(value: object, wanted: type[T], name: str) -> T:
    if type(value) is not wanted:
        raise ValueError(f"'{name}' must be {_WORDS[wanted]}, but is {json.dumps(value)[:40]}")
    return value


def items(value: object, wanted: type[T], name: str) -> tuple[T, ...]:
    return tuple(typed(item, wanted, f"{name}[]") for item in typed(value, list, name))


def count(value: object, name: str) -> int:
    if type(value) is not int or not 0 <= value <= U32_MAX:
        raise ValueError(f"'{name}' must be a whole number from 0 to {U32_MAX}")
    return value
