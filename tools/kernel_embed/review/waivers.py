"""Waivers: the gaps that a user accepts by writing them in the gate's settings."""

from __future__ import annotations

from fnmatch import fnmatchcase

from ..arch.names import processor_of_product
from ..errors import InputError


class Waiver:
    """A waiver, written as `NAME@DEVICE`, or as `NAME` for every device. Both parts are patterns."""

    def __init__(self, text: str, devices: list[str]) -> None:
        self.text = text
        self.is_used = False
        self._name, _, device = text.rpartition("@") if "@" in text else (text, "", "*")
        pattern = processor_of_product(device.lower()) or device.lower()
        self.devices = [d for d in devices if any(fnmatchcase(s, pattern) for s in _spellings(d))]
        if not self.devices:
            raise InputError(
                f"the waiver '{text}' does not match any of the devices",
                f"write NAME@DEVICE with one of {', '.join(devices)}",
            )

    def excuses(self, name: str, device: str) -> bool:
        matches = device in self.devices and fnmatchcase(name, self._name)
        self.is_used |= matches
        return matches

    def lies_within(self, pattern: str, device: str) -> bool:
        """Whether this waiver covers some of the names that `pattern` would match on the device."""
        return device in self.devices and fnmatchcase(self._name, pattern)


def _spellings(device: str) -> list[str]:
    """The ways to write a device: with its features in either order, or without them."""
    processor, *features = device.split(":")
    return [device, ":".join([processor, *reversed(features)]), processor]
