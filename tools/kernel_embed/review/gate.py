"""The release gate, behind both kernel_map_test and `kernel-embed check`."""

from __future__ import annotations

import re
from typing import NamedTuple

from .. import arch, manifest
from ..errors import InputError
from ..library.maps import Map
from ..model import Index, Kernel
from . import baseline, coverage

_UNITS = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9}
_UNITS |= {"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}


class Terms(NamedTuple):
    """What a map is held to.

    `archs` is the list that the map was built for, if any. `update` is the command that writes the
    baseline, and is empty for a gate without one. `baseline` is empty where the file is missing.
    """

    devices: list[str]
    names: list[str]
    waivers: list[str]
    key_prefix: str
    baseline: str
    update: str
    max_stored_bytes: str
    archs: list[str]


class Report:
    """Each check's findings, and beneath them a line for each check, where a long log ends."""

    def __init__(self) -> None:
        self.passed = True
        self._findings: list[str] = []
        self._summary: list[str] = []

    def add(self, summary: str, findings: list[str], fix: str) -> None:
        self.passed &= not findings
        self._findings += findings
        self._summary.append(
            f"FAILED  {summary}\n  fix: {fix}" if findings else f"ok      {summary}"
        )

    def note(self, text: str) -> None:
        self._summary.append(f"note    {text}")

    def __str__(self) -> str:
        return "\n".join([*self._findings, *[""] * bool(self._findings), *self._summary])


def judge(indexes: list[Index], terms: Terms) -> Report:
    """`indexes` are a map's own, and then those of its deps."""
    if (terms.names or terms.waivers or terms.key_prefix) and not terms.devices:
        raise InputError("names, waivers and a key prefix apply to devices", "give the devices")
    if not (terms.devices or terms.update or terms.max_stored_bytes):
        raise InputError("there is nothing to check", "give devices, a baseline or a budget")
    report = Report()
    _check_devices(Map(indexes, lambda _: ()), terms, report)
    if terms.update:
        _check_baseline(indexes, terms, report)
    if terms.max_stored_bytes:
        _check_budget(indexes, _size(terms.max_stored_bytes), report)
    return report


def baseline_of(indexes: list[Index]) -> baseline.Baseline:
    return baseline.of([entry for _, entry in manifest.offered(indexes)])


def _check_devices(map: Map, terms: Terms, report: Report) -> None:
    waivers = [coverage.Waiver(text, terms.devices) for text in terms.waivers]
    names = coverage.chosen_names(map, terms.names, terms.key_prefix)
    for device in terms.devices:
        if not _is_listed(device, terms.archs):
            report.note(f"{device}: not checked, since this build is for {', '.join(terms.archs)}")
            continue
        reasons, waived = coverage.gaps(map, names, device, terms.key_prefix, waivers)
        summary = f"{device}: {len(names) - len(reasons) - waived} of {len(names)} names resolve"
        fix = f"build what is missing, narrow the names, or waive a known gap as 'NAME@{device}'"
        report.add(summary + (f", {waived} waived" if waived else ""), reasons, fix)
    # A build for some archs lacks the names that only the others have, and with them their gaps.
    for waiver in waivers if not terms.archs else ():
        if not waiver.is_used:
            report.note(f"the waiver '{waiver.text}' is stale: it excuses nothing, so delete it")


def _is_listed(device: str, archs: list[str]) -> bool:
    """Whether a build for `archs` keeps all the code that the device could choose."""
    processor = arch.Target(device).processor
    same = [target for target in map(arch.Target, archs) if target.processor == processor]
    return not archs or processor in arch.APIS or (bool(same) and arch.is_wanted((device,), same))


def _check_baseline(indexes: list[Index], terms: Terms, report: Report) -> None:
    old = baseline.read(terms.baseline, terms.update) if terms.baseline else None
    if old is None:
        findings = ["the baseline is missing or empty"]
        report.add("baseline: there is none yet", findings, f"write it with `{terms.update}`")
        return
    listed = [arch.Target(name) for name in terms.archs]

    def is_built(key: str, kernel: Kernel) -> bool:
        folders = arch.arch_folders(key.rpartition("/")[0])
        needed = folders if kernel.target in arch.APIS else [*folders, kernel.target]
        return all(arch.is_wanted((name,), listed) for name in needed)

    broken, added = baseline.breaks(old, baseline_of(indexes), is_built)
    count = sum(is_built(key, kernel) for key, kernels in old.items() for kernel in kernels)
    summary = f"baseline: {count - len(broken)} of {count} kernels keep to it"
    report.add(summary, broken, f"if that is meant, run `{terms.update}`")
    if added:
        report.note(f"{added} kernel(s) are not in the baseline; `{terms.update}` adds them")


def _check_budget(indexes: list[Index], budget: int, report: Report) -> None:
    totals = manifest.size_by_arch([entry for index in indexes for entry in index.entries])
    stored = sum(total["stored_size"] for total in totals.values())
    rows = [f"  {name or '(none)'}: {total['stored_size']:,}" for name, total in totals.items()]
    over = "\n".join([f"{stored - budget:,} bytes over the budget. Stored by arch:", *rows])
    fix = "compress the map, take kernels out, or raise the budget"
    report.add(f"size: {stored:,} bytes stored, of {budget:,}", [over] * (stored > budget), fix)


def _size(text: str) -> int:
    match = re.fullmatch(r"(\d{1,20}(?:\.\d+)?) ?([a-z]*)", text.strip().lower())
    if not match or match[2] not in _UNITS:
        fix = "give a number of bytes, or one with a unit as in 800kB, 64MiB or 1.5GB"
        raise InputError(f"the budget '{text}' is no size", fix)
    return round(float(match[1]) * _UNITS[match[2]])
