"""Lets the containers of two builds of an ordinary library be compared.

A container's key is only its place in the file, which changes when a source file comes or goes.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from typing import Any

from ..model import Entry, Kernel, traits_of

# The names that compilers give to what only one source file sees hold a hash of that file's path.
_ANONYMOUS = re.compile(r"(1?\d\d)_GLOBAL__N_")
_HIP_SUFFIX = re.compile(r"\.(?:intern|static|anon)\.[0-9a-f]+$")


def by_kernel_name(entries: list[Entry]) -> list[Entry]:
    """An entry for each kernel, under its name, with those of its copies that differ."""
    named: dict[str, Entry] = {}
    for entry in entries:
        held: dict[str, list[Kernel]] = {}
        for kernel in entry.kernels:
            name = _lasting_name(kernel.name)
            held.setdefault(name, []).append(replace(kernel, name=name))
        for name, kernels in held.items():
            if first := named.get(name):
                known = set(map(traits_of, first.kernels))
                first.kernels += [
                    kernel
                    for kernel in kernels
                    if kernel.target in {each.target for each in first.kernels}
                    and traits_of(kernel) not in known
                ]
            else:
                images = {entry.image_of(kernel.target) for kernel in kernels}
                images.update(image for image in entry.images if image.is_unread)
                named[name] = _like(entry, key=name, kernels=kernels, images=tuple(sorted(images)))
    unread = [e for e in entries if not e.kernels and any(image.is_unread for image in e.images)]
    return sorted([*named.values(), *unread], key=lambda entry: entry.key)


def _lasting_name(name: str) -> str:
    """The name without any such hash, so that it is the same in whichever folder it was built."""
    if match := _ANONYMOUS.search(name):
        rest = name[match.end(1) + int(match[1]) :]
        name = f"{name[: match.start()]}12_GLOBAL__N_1{rest}"
    return _HIP_SUFFIX.sub("", name)


def with_keys_of(old: list[Entry], new: list[Entry]) -> list[Entry]:
    """The new entries, each under the key of the old one with which it shares most kernels."""
    holders: dict[str, list[str]] = {}
    for entry in old:
        for name in _names(entry):
            holders.setdefault(name, []).append(entry.key)
    free, rekeyed = {entry.key for entry in old}, []
    for entry in new:
        shared = Counter(
            key for name in _names(entry) for key in holders.get(name, ()) if key in free
        )
        key = shared.most_common(1)[0][0] if shared else f"{entry.key} (new)"
        free.discard(key)
        rekeyed.append(_like(entry, key=key))
    return rekeyed


def _names(entry: Entry) -> list[str]:
    """Containers with no kernel count as alike."""
    return sorted({kernel.name for kernel in entry.kernels}) or [""]


def _like(entry: Entry, **changes: Any) -> Entry:
    copy = replace(entry, **changes)
    copy.extent = entry.extent
    return copy
