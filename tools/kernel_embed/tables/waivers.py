"""Waivers for selector tables, which name the files whose rows are known to be broken."""

from __future__ import annotations

import posixpath

from .. import arch
from ..errors import InputError


class Waivers:
    """A set of waivers, each of which matches the trailing components of a file's path."""

    def __init__(self, endings: list[str], devices: list[arch.Target]) -> None:
        self._devices = devices
        # For each waiver, whether a row needed it, or None if no row has matched it yet.
        self._needed: dict[str, bool | None] = dict.fromkeys(endings)

    def cover(self, path: str, is_broken: bool) -> bool:
        """Whether a row that names this file is waived."""
        parts = path.split("/")
        endings = ("/".join(parts[first:]) for first in range(len(parts)))
        matched = [ending for ending in endings if ending in self._needed]
        for waiver in matched:
            self._needed[waiver] = self._needed[waiver] or is_broken
        return bool(matched)

    def stale(self) -> list[InputError]:
        errors = []
        for waiver, needed in self._needed.items():
            if not needed and self._has_met_all_its_rows(waiver):
                why = (
                    "no row names such a file"
                    if needed is None
                    else "the rows that it matches are valid"
                )
                errors.append(
                    InputError(f"the waiver '{waiver}' is not needed: {why}", "delete it")
                )
        return errors

    def _has_met_all_its_rows(self, waiver: str) -> bool:
        """Whether every row that the waiver could match has been checked.

        With an arch list, that is certain only if the waiver names a wanted arch folder.
        """
        if not self._devices:
            return True
        is_wanted = arch.is_folder_wanted(posixpath.dirname(waiver), self._devices)
        return is_wanted and bool(arch.arch_folders(waiver))
