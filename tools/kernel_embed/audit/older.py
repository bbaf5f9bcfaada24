"""Compares a release with an older one, to find lost GPUs, higher requirements and larger code."""

from __future__ import annotations

import re
from typing import NamedTuple

from .. import needs
from .result import BinaryResult
from .verdicts import JIT, NATIVE, NONE, PARTIAL, Verdict

# Releases differ in version numbers, and in the hashes that auditwheel and similar tools add.
_VERSIONS = re.compile(
    r"-[0-9a-f]{8,}(?![\w])|(?<=[-_.])v?[0-9][0-9.]*(?![a-zA-Z])|(?<=[-_])v?[0-9]+\.[0-9.]*"
)


class Change(NamedTuple):
    """`kind` is "lost", "slower", "needs" or "grew". `devices` lists the affected devices."""

    kind: str
    binary: str
    devices: list[str]
    text: str
    runtime: str = ""
    """For a "needs" change, the runtime whose required version went up."""


def changes(old: list[BinaryResult], new: list[BinaryResult]) -> list[Change]:
    old, new = ([each for each in side if each.verdicts] for side in (old, new))
    by_name = {_plain_name(each): each for each in new}
    exact = {each.binary.name: each for each in new}
    found = []
    for was in old:
        is_only_one = len(old) == len(new) == 1
        now = new[0] if is_only_one else exact.get(was.binary.name) or by_name.get(_plain_name(was))
        found += _of_devices(was, now)
        if now:
            found += _of_sizes(was, now)
    return found


def _plain_name(result: BinaryResult) -> str:
    return _VERSIONS.sub("", result.binary.name).rstrip(".")


def _of_devices(old: BinaryResult, new: BinaryResult | None) -> list[Change]:
    path = (new or old).binary.path
    names = {kernel.name for entry in old.binary.entries() for kernel in entry.kernels}
    devices: dict[tuple[str, str, str], list[str]] = {}
    for device, was in old.verdicts.items():
        now = new.verdicts.get(device) if new else None
        for change in _of_verdict(was, now, bool(new), names):
            devices.setdefault(change, []).append(device)
    return [Change(kind, path, each, *rest) for (kind, *rest), each in devices.items()]


def _of_verdict(
    was: Verdict, now: Verdict | None, is_there: bool, old_names: set[str]
) -> list[tuple[str, str, str]]:
    """Returns the kind, text and runtime of each change between two verdicts."""
    word = now.word if now else NONE if is_there else "gone"
    if not was.served:
        return []
    if not now or (word not in (NATIVE, JIT) and (was.word != PARTIAL or word != PARTIAL)):
        return [("lost", f"{was.word} -> {word}", "")]
    found = []
    if lost := sorted((now.lacking & old_names) - was.lacking):
        found.append(("lost", f"{len(lost)} more kernel(s), such as {lost[0]}", ""))
    if (was.word, word) == (NATIVE, JIT):
        found.append(("slower", f"{was.word} -> {word}", ""))
    for runtime, version in now.needs.items():
        if runtime in was.needs and needs.order(version) > needs.order(was.needs[runtime]):
            text = f"{needs.release(runtime, was.needs[runtime])} -> {version}"
            found.append(("needs", text, runtime))
    return found


def _of_sizes(old: BinaryResult, new: BinaryResult) -> list[Change]:
    before, after = old.binary.bytes_by_arch, new.binary.bytes_by_arch
    growth = [f"{arch} by {size:,}" for arch, size in (after - before).most_common(3)]
    was, now = sum(before.values()), sum(after.values())
    if not growth:
        return []
    text = f"{was:,} -> {now:,} bytes in all; most of all {', '.join(growth)}"
    return [Change("grew", new.binary.path, [], text)]
