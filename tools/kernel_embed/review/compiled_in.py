"""Lets the containers of two builds of an ordinary library be compared.

A container's key is only its place in the file, which changes when a source file comes or goes.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Any

from ..model import Entry, Kernel


def by_kernel_name(entries: list[Entry]) -> list[Entry]:
    """An entry for each kernel, under its name. Of several copies, the first stands for all."""
    named: dict[str, Entry] = {}
    for entry in entries:
        held: dict[str, list[Kernel]] = {}
        for kernel in entry.kernels:
            held.setdefault(kernel.name, []).append(kernel)
        for name, kernels in held.items():
            if name not in named:
                images = {entry.image_of(kernel.target) for kernel in kernels}
                images.update(image for image in entry.images if image.is_unread)
                named[name] = _like(entry, key=name, kernels=kernels, images=tuple(sorted(images)))
    unread = [e for e in entries if not e.kernels and any(image.is_unread for image in e.images)]
    return sorted([*named.values(), *unread], key=lambda entry: entry.key)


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
