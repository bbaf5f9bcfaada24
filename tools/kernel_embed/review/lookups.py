"""Checks whether looking up a kernel by name, or a file by key, would succeed on a device."""

from __future__ import annotations

from typing import Protocol

from .. import arch, resolver
from ..model import Entry, Image
from ..resolver import CHOSEN, DOES_NOT_LOAD, TIED, Candidate, KernelsByName
from .report import Finding

AMBIGUOUS, NO_CODE = "several kernels suit the device equally", "no code runs on the device"
_UNSTATED_FEATURE = "the device must be listed with its features, as in gfx90a:sramecc+:xnack-"
_SPECIFIC_CAUSES = {
    DOES_NOT_LOAD: "the code does not load",
    **{
        f"needs a device that states its {feature} setting": _UNSTATED_FEATURE
        for feature in arch.target.FEATURES
    },
    resolver.OTHER_IMAGE: "the image that the driver takes lacks the kernel",
    resolver.TOO_MUCH_SHARED: "the kernel needs more shared memory than the device has",
}


class Lookup(Protocol):
    def subjects(self) -> list[str]:
        """The names or keys that a program can ask for."""

    def gap(self, subject: str, device: str) -> Finding | None:
        """Why the device cannot use this name or key, or None if it can."""


def is_shader_entry(name: str, device: str) -> bool:
    """GLSL calls every entry point `main`, so programs tell shaders apart by their keys."""
    return (name, device) == ("main", "vulkan")


class ByName:
    """Looks up kernels by name, as `resolve` does.

    A variant is a folder of files for some of the devices of one arch. Each variant is judged by
    itself, together with the files that are not in any variant's folder.
    """

    def __init__(
        self, entries: list[Entry], key_prefix: str, variants: list[str], excuse_shaders: bool
    ) -> None:
        self._key_prefix = key_prefix
        self._excuse_shaders = excuse_shaders
        self._all = KernelsByName(entries)
        self._views = {v: KernelsByName(view) for v, view in _views(entries, variants).items()}

    def subjects(self) -> list[str]:
        return self._all.names(self._key_prefix)

    def gap(self, subject: str, device: str) -> Finding | None:
        gaps = {variant: self._gap(view, subject, device) for variant, view in self._views.items()}
        return _first_gap(gaps)

    def _gap(self, kernels: KernelsByName, name: str, device: str) -> Finding | None:
        candidates = kernels.judge(name, device, self._key_prefix)
        for entry, kernel, verdict in candidates:
            # `resolve` may choose faulty code that only some drivers accept, but the gate fails it.
            if verdict == CHOSEN and (fault := entry.image_of(kernel.target).fault):
                detail = f"'{name}' on '{device}' may not load from {entry.key}: {fault}"
                return Finding(_SPECIFIC_CAUSES[DOES_NOT_LOAD], name, detail)
        verdicts = [candidate.verdict.partition(":")[0] for candidate in candidates]
        if CHOSEN in verdicts:
            return _unserved_copy(name, device, candidates)
        detail = resolver.explain(name, device, candidates)
        if TIED not in verdicts:
            causes = (_SPECIFIC_CAUSES[each] for each in verdicts if each in _SPECIFIC_CAUSES)
            return Finding(next(causes, NO_CODE), name, detail)
        if self._excuse_shaders and is_shader_entry(name, device):
            return None
        return Finding(AMBIGUOUS, name, detail)


class ByKey:
    """Looks up files by key, as `find` does. Keys differing only in arch folder count as one."""

    def __init__(self, entries: list[Entry], key_prefix: str, variants: list[str]) -> None:
        code = [e for e in entries if e.format != "data" and e.key.startswith(key_prefix)]
        self._views: dict[str, dict[str, list[Entry]]] = {}
        for variant, view in _views(code, variants).items():
            files = self._views[variant] = {}
            for entry in view:
                files.setdefault(_subject(_without(entry.key, variant)), []).append(entry)

    def subjects(self) -> list[str]:
        return sorted({subject for files in self._views.values() for subject in files})

    def gap(self, subject: str, device: str) -> Finding | None:
        return _first_gap(
            {
                v: _file_gap(subject, files.get(subject, []), device)
                for v, files in self._views.items()
            }
        )


def _unserved_copy(name: str, device: str, candidates: list[Candidate]) -> Finding | None:
    """Finds a copy of the kernel that cannot run. Each source file launches only its own copy."""
    runs = (CHOSEN, resolver.COPY, resolver.OUTRANKED, resolver.OUTSIDE)
    served = {each.entry for each in candidates if each.verdict in runs}
    for entry, _, verdict in candidates:
        if entry.is_compiled_in and entry not in served:
            detail = f"'{name}' on '{device}' has a copy in {entry.key} that cannot run: {verdict}"
            return Finding("a source file's copy of the kernel cannot run", name, detail)
    return None


def _subject(key: str) -> str:
    *folders, name = key.split("/")
    return "/".join(["<arch>" if arch.arch_folders(each) else each for each in folders] + [name])


def _file_gap(subject: str, entries: list[Entry], device: str) -> Finding | None:
    reasons = {entry.key: _why_not(entry, device) for entry in entries}
    if not all(reasons.values()):
        return None
    verdicts = [reason.partition(":")[0] for reason in reasons.values()]
    cause = next((_SPECIFIC_CAUSES[each] for each in verdicts if each in _SPECIFIC_CAUSES), NO_CODE)
    lines = [f"  {key}: {reason}" for key, reason in reasons.items()]
    detail = "\n".join([f"no file '{subject}' loads on '{device}':", *lines])
    return Finding(cause, subject, detail)


def _why_not(entry: Entry, device: str) -> str:
    """Why the device cannot load the file or launch one of its kernels, or "" if it can."""
    image = resolver.taken_image(entry, device)
    if not image or not (entry.archs or _runs_without_arch(entry, image, device)):
        return "has no code for this device"
    if image.fault:
        return f"{DOES_NOT_LOAD}: {image.fault}"
    held = [kernel for kernel in entry.kernels if image.target in (kernel.target, "")]
    if any(kernel.total_shared_bytes > arch.limits_of(device).shared_bytes for kernel in held):
        return resolver.TOO_MUCH_SHARED
    return ""


def _runs_without_arch(entry: Entry, image: Image, device: str) -> bool:
    if entry.kernels:
        return any(kernel.target == device for kernel in entry.kernels)
    if entry.format == "spirv":
        return device == ("vulkan" if image.needs else "opencl")
    return entry.format.startswith("metal") and device == "metal"


def _views(entries: list[Entry], variants: list[str]) -> dict[str, list[Entry]]:
    """For each variant, its own files plus the non-variant files that it does not replace."""
    variants = [variant.strip("/") for variant in variants]
    plain = [e for e in entries if all(_without(e.key, each) == e.key for each in variants)]
    views = {}
    for variant in variants:
        own = {_without(e.key, variant): e for e in entries if _without(e.key, variant) != e.key}
        views[variant] = [*own.values(), *(entry for entry in plain if entry.key not in own)]
    return views or {"": entries}


def _without(key: str, variant: str) -> str:
    """The key that a file in the variant's folder would have outside it."""
    folder, _, name = key.rpartition("/")
    if variant and f"/{folder}".endswith(f"/{variant}"):
        return folder.removesuffix(variant) + name
    return key


def _first_gap(by_variant: dict[str, Finding | None]) -> Finding | None:
    """Returns the first gap. If only some variants have a gap, the finding names its variant."""
    gaps = {variant: gap for variant, gap in by_variant.items() if gap}
    if not gaps or len(gaps) == len(by_variant):
        return next(iter(gaps.values()), None)
    variant, gap = next(iter(gaps.items()))
    return Finding(f"{gap.cause}, in {variant}", gap.subject, f"In {variant}, {gap.detail}")
