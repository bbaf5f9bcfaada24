"""Runs an audit, for both `kernel-embed audit` and kernel_audit_test."""

from __future__ import annotations

from collections.abc import Collection, Sequence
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
from .verdicts import KNOWN_GPUS, NONE, PARTIAL, UNKNOWN, Judge, with_default_features

# What each failing verdict says about a binary. A device's name completes the sentence.
_FAILURES = {
    NONE: "has no code that runs on",
    PARTIAL: "has some code that does not run on",
    UNKNOWN: "has code that could not be examined, and may not run on",
}


class AuditSpec(NamedTuple):
    """The audit's settings, which docs/guides/audit.md describes. `archs` is the arch flag's value."""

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
        raise InputError(
            "waivers apply to devices, but no devices were given", "list the devices to check"
        )
    devices = [device for device in listed if is_listed(device, list(spec.archs))]

    def results(
        collector: Collector, paths: Sequence[str], excuses: list[Waiver]
    ) -> list[BinaryResult]:
        judges = [(binary, Judge(binary, excuses)) for binary in collector.collect(paths)]
        return [
            BinaryResult(binary, {d: verdict for d in devices if (verdict := judge.verdict(d))})
            for binary, judge in judges
        ]

    is_gate = bool(spec.devices or spec.runtimes or spec.older)
    depth = Depth(kernels=is_gate, sizes=bool(spec.largest))
    collector = Collector(spec.include, spec.sidecar_dirs, depth, codec, reporter)
    audit = Audit(results(collector, spec.paths, waivers), spec.largest)
    for pattern in sorted(collector.unused_patterns):
        raise InputError(
            f"no binary or kernel file matches '{pattern}'", "correct or remove that glob"
        )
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
        collector = Collector(spec.include, spec.sidecar_dirs, Depth(kernels=True), codec, reporter)
        before = results(collector, spec.older, [])
        if not any(each.verdicts for each in before):
            cause = "has no device code to compare with"
            raise InputError(cause, "name the older release's binaries or wheel", spec.older[0])
        audit.changes = older.changes(before, audit.binaries)
        _check_changes(audit, waivers, oldest)
    if is_gate:
        _check_unjudged(audit, waivers, devices, bool(spec.devices))
    for waiver in waivers:
        if not (waiver.is_used or spec.archs):
            audit.report.note(
                f"the waiver '{waiver.text}' is stale: it excuses nothing, so delete it"
            )
    return audit


def _check_device(audit: Audit, device: str) -> None:
    verdicts = [(r.binary.path, r.verdicts[device]) for r in audit.binaries if device in r.verdicts]
    findings = [
        Finding(
            f"a binary {_FAILURES[verdict.word]} the device",
            path,
            f"{path} {_FAILURES[verdict.word]} {device}",
        )
        for path, verdict in verdicts
        if not verdict.passes
    ]
    summary = f"{len(verdicts) - len(findings)} of {len(verdicts)} binaries pass"
    if waived := sum(verdict.passes and bool(verdict.waived) for _, verdict in verdicts):
        summary += f", {waived} by a waiver"
    if not verdicts:
        summary = "no binary has code for this vendor's GPUs"
        text = f"no binary has code for {device} or any other GPU of its vendor"
        findings.append(Finding("no binary has code for the device's vendor", device, text))
    fix = "build the missing code, or accept the gap with --waive 'KERNEL@DEVICE' (`waivers` in Bazel)"
    audit.report.add(device, summary, findings, fix)


def _check_unjudged(
    audit: Audit, waivers: list[Waiver], devices: list[str], has_verdicts: bool
) -> None:
    """Fails the gate for code that could not be examined. Verdicts already count missing deps."""
    findings = []
    for binary in (result.binary for result in audit.binaries):
        reasons = list(binary.unjudged)
        if binary.missing_deps and not has_verdicts:
            reasons.append("has a map with deps in libraries that were not named")
        names = (binary.name, binary.name.rpartition("/")[2])
        if reasons and not all(_is_waived(waivers, names, device) for device in devices):
            cause = "a file could not be examined"
            findings += [Finding(cause, binary.path, f"{binary.path} {each}") for each in reasons]
    if findings:
        fix = "provide that code in a form the audit can read, waive the file, or use --include to skip it"
        count = len({finding.subject for finding in findings})
        audit.report.add("unexamined", f"{count} file(s) may hold code", findings, fix)


def _is_waived(waivers: list[Waiver], names: Sequence[str], device: str) -> bool:
    return bool([w for w in waivers for name in names if w.excuses(name, device)])


def _check_runtimes(audit: Audit, oldest: dict[str, str], devices: Sequence[str]) -> None:
    entries = [
        replace(entry, key=f"{result.binary.path}: {entry.key}")
        for result in audit.binaries
        for entry in result.binary.entries()
    ]
    if not entries:
        text = "there is no device code to judge"
        audit.report.add(
            "runtimes",
            text,
            [Finding(text, "", text)],
            "name the files that contain the device code",
        )
    else:
        runtimes.check(entries, oldest, list(map(with_default_features, devices)), audit.report)


def _check_changes(audit: Audit, waivers: list[Waiver], stated: Collection[str]) -> None:
    """Fails on a lost GPU, and on a higher requirement unless `--runtimes` limits that runtime."""
    findings = []
    for change in audit.changes:
        if change.kind == "lost" or (change.kind == "needs" and change.runtime not in stated):
            names = (change.binary, change.binary.rpartition("/")[2])
            open_devices = [d for d in change.devices if not _is_waived(waivers, names, d)]
            if open_devices:
                cause = "a GPU was lost" if change.kind == "lost" else "a requirement rose"
                text = f"{change.binary}: {cause} ({', '.join(open_devices)})"
                findings.append(Finding(cause, change.binary, text))
    fix = "if the change is intended, list only the devices and runtimes that you still support"
    audit.report.add(
        "older release", f"{len(findings)} change(s) would break its users", findings, fix
    )
