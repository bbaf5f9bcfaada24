"""Runs an audit, for both `kernel-embed audit` and kernel_audit_test."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..codec import Zstd
from ..errors import InputError, Reporter
from ..review import runtimes
from ..review.coverage import is_listed
from ..review.report import Finding, Report
from ..review.waivers import Waiver
from . import older
from .collect import Collector
from .containers import Depth
from .result import BinaryResult
from .verdicts import KNOWN_GPUS, Judge, with_default_features


class AuditSpec(NamedTuple):
    """docs/audit.md describes these. `archs` is the arch flag's value."""

    paths: Sequence[str]
    devices: Sequence[str] = ()
    runtimes: Sequence[str] = ()
    waivers: Sequence[str] = ()
    include: Sequence[str] = ()
    sidecar_dirs: Sequence[str] = ()
    older: Sequence[str] = ()
    largest: int = 0
    archs: Sequence[str] = ()


@dataclass
class Audit:
    binaries: list[BinaryResult]
    largest: int
    changes: list[older.Change] = field(default_factory=list)
    report: Report = field(default_factory=Report)


def run(spec: AuditSpec, codec: Zstd | None, reporter: Reporter) -> Audit:
    oldest = runtimes.parse(spec.runtimes)
    listed = list(spec.devices) or KNOWN_GPUS
    waivers = [Waiver(text, listed) for text in spec.waivers]
    if spec.waivers and not (spec.devices or spec.older):
        raise InputError("waivers apply to devices", "give the devices")
    devices = [device for device in listed if is_listed(device, list(spec.archs))]

    def results(
        collector: Collector, paths: Sequence[str], excuses: list[Waiver]
    ) -> list[BinaryResult]:
        judges = [(binary, Judge(binary, excuses)) for binary in collector.collect(paths)]
        return [
            BinaryResult(binary, {d: verdict for d in devices if (verdict := judge.verdict(d))})
            for binary, judge in judges
        ]

    depth = Depth(all_odd_names=bool(waivers), sizes=bool(spec.largest))
    collector = Collector(spec.include, spec.sidecar_dirs, depth, codec, reporter)
    audit = Audit(results(collector, spec.paths, waivers), spec.largest)
    for pattern in sorted(collector.unused_patterns):
        raise InputError(f"no binary or kernel file matches '{pattern}'", "correct that glob")
    for device in spec.devices:
        if device in devices:
            _check_device(audit, device)
        else:
            audit.report.note(
                f"{device}: not checked, since this build is for {', '.join(spec.archs)}"
            )
    if oldest:
        _check_runtimes(audit, oldest, spec.devices)
    if spec.older:
        collector = Collector(spec.include, spec.sidecar_dirs, Depth(), codec, reporter)
        before = results(collector, spec.older, [])
        if not any(each.verdicts for each in before):
            cause = "has no device code to compare with"
            raise InputError(cause, "name the older release's binaries or wheel", spec.older[0])
        audit.changes = older.changes(before, audit.binaries)
        _check_changes(audit, waivers, bool(oldest))
    for waiver in waivers:
        if not (waiver.is_used or spec.archs):
            audit.report.note(
                f"the waiver '{waiver.text}' is stale: it excuses nothing, so delete it"
            )
    return audit


def _check_device(audit: Audit, device: str) -> None:
    verdicts = [(r.binary.path, r.verdicts[device]) for r in audit.binaries if device in r.verdicts]
    findings = [
        Finding(f"a binary is {verdict.word}", path, f"{path} is {verdict.word} on {device}")
        for path, verdict in verdicts
        if not verdict.passes
    ]
    summary = f"{len(verdicts) - len(findings)} of {len(verdicts)} binaries pass"
    if waived := sum(verdict.passes and bool(verdict.waived) for _, verdict in verdicts):
        summary += f", {waived} by a waiver"
    if not verdicts:
        text = f"no binary has code for {device} or any other GPU of its vendor"
        findings.append(Finding("no binary has code for its vendor", device, text))
    fix = "build for the device, or waive a binary or its kernels as 'NAME@DEVICE'"
    audit.report.add(device, summary, findings, fix)


def _check_runtimes(audit: Audit, oldest: dict[str, str], devices: Sequence[str]) -> None:
    entries = [
        replace(entry, key=f"{result.binary.path}: {entry.key}")
        for result in audit.binaries
        for entry in result.binary.entries()
    ]
    if not entries:
        text = "there is no device code to judge"
        audit.report.add("runtimes", text, [Finding(text, "", text)], "name what holds the code")
    else:
        runtimes.check(entries, oldest, list(map(with_default_features, devices)), audit.report)


def _check_changes(audit: Audit, waivers: list[Waiver], has_runtimes: bool) -> None:
    """Stated runtimes are the judge of needs. Without them, any rise fails."""
    findings = []
    for change in audit.changes:
        if change.kind == "lost" or (change.kind == "needs" and not has_runtimes):
            names = (change.binary, change.binary.rpartition("/")[2])
            open_devices = [
                device
                for device in change.devices
                if not [w for w in waivers for name in names if w.excuses(name, device)]
            ]
            if open_devices:
                cause = "a GPU was lost" if change.kind == "lost" else "a requirement rose"
                text = f"{change.binary}: {cause} ({', '.join(open_devices)})"
                findings.append(Finding(cause, change.binary, text))
    fix = "if that is meant, list only the devices and runtimes that you still support"
    audit.report.add("older release", f"{len(findings)} change(s) break it", findings, fix)
