"""Reads back the JSON that we write: a manifest, and a baseline, whose kernels have the same fields."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from .. import formats, manifest
from ..errors import InputError
from ..model import ARG_TEXTS, KERNEL_NUMBERS, Arg, Entry, Extent, Index, Kernel, Shard
from ..pack import layout

MAX_SIZE = 256 << 20
_T = TypeVar("_T")
# White space and byte order marks, in any of JSON's encodings.
_BLANK = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"


def is_json(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(4096).lstrip(_BLANK).startswith(b"{")


@contextmanager
def reading(path: str, kind: str, version: int, fix: str) -> Iterator[dict[str, Any] | None]:
    """The document, or None for a blank file. A missing or mistyped field becomes an InputError."""
    with open(path, "rb") as file:
        data = file.read(MAX_SIZE + 1)
    try:
        formats.refuse_lfs_pointer(data)
        if len(data) > MAX_SIZE:
            raise InputError(f"is over the {MAX_SIZE >> 20} MiB that a {kind} may be", fix)
        document = json.loads(data) if data.strip(_BLANK) else None
        if document:
            found = typed(document, dict).get(f"{kind}_version")
            if found is None:
                raise InputError(f"is JSON, but no {kind}", fix)
            if found != version:
                cause = f"is a {kind} of version {found!r}, and we read version {version}"
                raise InputError(cause, f"use the kernel-embed that wrote it, or {fix}")
        yield document or None
    except InputError as error:
        raise error.in_file(path) from None
    except KeyError as error:
        raise InputError(f"is no valid {kind}: it lacks the field {error}", fix, path) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"is no valid {kind}: {error}", fix, path) from None


def typed(value: object, wanted: type[_T]) -> _T:
    if not isinstance(value, wanted):
        raise ValueError(f"{json.dumps(value)[:40]} stands where a {wanted.__name__} should")
    return value


def _all(values: object, wanted: type[_T]) -> tuple[_T, ...]:
    return tuple(typed(value, wanted) for value in typed(values, list))


def read_kernels(values: object) -> list[Kernel]:
    """The reverse of manifest.describe_kernel. A field that is left out is zero or empty."""
    return [_kernel(fields) for fields in _all(values, dict)]


def _kernel(fields: dict[str, object]) -> Kernel:
    kernel = Kernel(typed(fields["name"], str), typed(fields["target"], str))
    kernel.aliases = _all(fields.get("aliases", []), str)
    kernel.launch_tags = _all(fields.get("launch_tags", []), str)
    kernel.workgroup_size = _all(fields.get("workgroup_size", [0, 0, 0]), int)
    kernel.args = tuple(map(_arg, _all(fields.get("args", []), dict)))
    for name in KERNEL_NUMBERS:
        setattr(kernel, name, typed(fields.get(name, 0), int))
    return kernel


def _arg(fields: dict[str, object]) -> Arg:
    names = fields.keys() & set(Arg._fields)
    values: dict[str, Any] = {n: typed(fields[n], str if n in ARG_TEXTS else int) for n in names}
    return Arg(**values)


def read_manifest(path: str) -> list[Index]:
    """Its first map offers the others."""
    fix = "write it again with `kernel-embed inspect --json`"
    with reading(path, "manifest", manifest.VERSION, fix) as document:
        labels = _all((document or {})["maps"], str)
        if not (document and labels):
            raise ValueError("it names no map")
        indexes = {label: Index(label, [], []) for label in labels}
        for fields in _all(document["entries"], dict):
            label = typed(fields["map"], str)
            indexes.setdefault(label, Index(label, [], [])).entries.append(_entry(fields))
    for id, index in enumerate(indexes.values()):
        index.id = id
    indexes[labels[0]].members = list(range(1, len(indexes)))
    return list(indexes.values())


def _entry(fields: dict[str, object]) -> Entry:
    key, format, crc = (typed(fields[name], str) for name in ("key", "format", "crc32"))
    size, stored, alignment = (typed(fields[n], int) for n in ("size", "stored_size", "alignment"))
    archs, kernels = _all(fields["archs"], str), read_kernels(fields["kernels"])
    sidecar = typed(fields["sidecar"] or {"file": "", "offset": 0}, dict)
    shard = Shard(typed(sidecar["file"], str))
    entry = Entry(key, format, archs, kernels, alignment, "")
    entry.extent = Extent(shard, typed(sidecar["offset"], int), size, int(crc, 16))
    entry.extent.stored_size = stored
    entry.extent.codec = layout.ZSTD if fields["compression"] == "zstd" else layout.RAW
    return entry
