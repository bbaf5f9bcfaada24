"""The release gate, behind both kernel_map_test and `kernel-embed check`."""

from __future__ import annotations

import re
from typing import NamedTuple

from .. import arch, merge, sizes
from ..errors import InputError
from ..model import Index, Kernel
from ..resolver import KernelsByName
from . import baseline, coverage

_UNITS = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9}
_UNITS |= {"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}


class GateSpec(NamedTuple):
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
        parts = ["\n".join(lines) for lines in (self._findings, self._summary) if lines]
        return "\n\n".join(parts)


def judge(indexes: list[Index], spec: GateSpec) -> Report:
    """`indexes` are a map's own, and then those of its deps."""
    if (spec.names or spec.waivers or spec.key_prefix) and not spec.devices:
        raise InputError("names, waivers and a key prefix apply to devices", "give the devices")
    if not (spec.devices or spec.update or spec.max_stored_bytes):
        raise InputError("there is nothing to check", "give devices, a baseline or a budget")
    report = Report()
    _check_devices(KernelsByName(merge.entries(indexes)), spec, report)
    if spec.update:
        _check_baseline(indexes, spec, report)
    if spec.max_stored_bytes:
        _check_budget(indexes, _size(spec.max_stored_bytes), report)
    return report


def baseline_of(indexes: list[Index]) -> baseline.Baseline:
    return baseline.of(merge.entries(indexes))


def _check_devices(kernels: KernelsByName, spec: GateSpec, report: Report) -> None:
    waivers = [coverage.Waiver(text, spec.devices) for text in spec.waivers]
    names = coverage.chosen_names(kernels, spec.names, spec.key_prefix)
    for device in spec.devices:
        if not _is_listed(device, spec.archs):
            report.note(f"{device}: not checked, since this build is for {', '.join(spec.archs)}")
            continue
        reasons, waived = coverage.gaps(kernels, names, device, spec.key_prefix, waivers)
        summary = f"{device}: {len(names) - len(reasons) - waived} of {len(names)} names resolve"
        fix = f"build what is missing, narrow the names, or waive a known gap as 'NAME@{device}'"
        report.add(summary + (f", {waived} waived" if waived else ""), reasons, fix)
    # A build for some archs lacks the names that only the others have, and with them their gaps.
    for waiver in waivers if not spec.archs else ():
        if not waiver.is_used:
            report.note(f"the waiver '{waiver.text}' is stale: it excuses nothing, so delete it")


def _is_listed(device: str, archs: list[str]) -> bool:
    """Whether a build for `archs` keeps all the code that the device could choose."""
    processor = arch.Target(device).processor
    same = [target for target in map(arch.Target, archs) if target.processor == processor]
    return not archs or processor in arch.APIS or (bool(same) and arch.is_wanted((device,), same))


def _check_baseline(indexes: list[Index], spec: GateSpec, report: Report) -> None:
    old = baseline.read(spec.baseline, spec.update) if spec.baseline else None
    if old is None:
        findings = ["the baseline is missing or empty"]
        report.add("baseline: there is none yet", findings, f"write it with `{spec.update}`")
        return
    listed = [arch.Target(name) for name in spec.archs]

    def is_built(key: str, kernel: Kernel) -> bool:
        folders = arch.arch_folders(key.rpartition("/")[0])
        needed = folders if kernel.target in arch.APIS else [*folders, kernel.target]
        return all(arch.is_wanted((name,), listed) for name in needed)

    broken, added = baseline.breaks(old, baseline_of(indexes), is_built)
    count = sum(is_built(key, kernel) for key, kernels in old.items() for kernel in kernels)
    summary = f"baseline: {count - len(broken)} of {count} kernels keep to it"
    report.add(summary, broken, f"if that is meant, run `{spec.update}`")
    if added:
        report.note(f"{added} kernel(s) are not in the baseline; `{spec.update}` adds them")


def _check_budget(indexes: list[Index], budget: int, report: Report) -> None:
    totals = sizes.size_by_arch([entry for index in indexes for entry in index.entries])
    stored = sum(total["stored_size"] for total in totals.values())
    findings = []
    if stored > budget:
        rows = [f"  {name or '(none)'}: {total['stored_size']:,}" for name, total in totals.items()]
        findings.append(
            "\n".join([f"{stored - budget:,} bytes over the budget. Stored by arch:", *rows])
        )
    fix = "compress the map, take kernels out, or raise the budget"
    report.add(f"size: {stored:,} bytes stored, of {budget:,}", findings, fix)


def _size(text: str) -> int:
    match = re.fullmatch(r"(\d{1,20}(?:\.\d+)?) ?([a-z]*)", text.strip().lower())
    if not match or match[2] not in _UNITS:
        fix = "give a number of bytes, or one with a unit as in 800kB, 64MiB or 1.5GB"
        raise InputError(f"the budget '{text}' is no size", fix)
    return round(float(match[1]) * _UNITS[match[2]])
