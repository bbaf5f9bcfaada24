"""Finds the kernel names that do not resolve on a device."""

from __future__ import annotations

from fnmatch import fnmatchcase

from ..errors import InputError
from ..resolver import CHOSEN, KernelsByName, explain


class Waiver:
    """`NAME@DEVICE`, or `NAME` for every device. Both are patterns."""

    def __init__(self, text: str, devices: list[str]) -> None:
        self.text = text
        self.is_used = False
        self._name, _, device = text.rpartition("@") if "@" in text else (text, "", "*")
        pattern = device.lower()
        self.devices = [d for d in devices if any(fnmatchcase(s, pattern) for s in _spellings(d))]
        if not self.devices:
            raise InputError(
                f"the waiver '{text}' is for none of the devices",
                f"write NAME@DEVICE with one of {', '.join(devices)}",
            )

    def excuses(self, name: str, device: str) -> bool:
        # `name` is itself a pattern where that matched no kernel.
        matches = fnmatchcase(name, self._name) or fnmatchcase(self._name, name)
        self.is_used |= matches and device in self.devices
        return matches and device in self.devices


def _spellings(device: str) -> list[str]:
    """With its features in either order, and with none."""
    processor, *features = device.split(":")
    return [device, ":".join([processor, *reversed(features)]), processor]


def chosen_names(kernels: KernelsByName, patterns: list[str], key_prefix: str) -> list[str]:
    """A pattern that matches nothing stands for itself, so that it fails and never passes idly."""
    names = kernels.names(key_prefix)
    chosen: set[str] = set()
    for pattern in patterns or ["*"]:
        chosen.update([name for name in names if fnmatchcase(name, pattern)] or [pattern])
    return sorted(chosen)


def gaps(
    kernels: KernelsByName, names: list[str], device: str, key_prefix: str, waivers: list[Waiver]
) -> tuple[list[str], int]:
    """The reasons for each name that does not resolve, and how many more were waived."""
    reasons, waived = [], 0
    for name in names:
        candidates = kernels.judge(name, device, key_prefix)
        if any(candidate.verdict == CHOSEN for candidate in candidates):
            continue
        if sum(waiver.excuses(name, device) for waiver in waivers):
            waived += 1
        else:
            reasons.append(explain(name, device, candidates))
    return reasons, waived
