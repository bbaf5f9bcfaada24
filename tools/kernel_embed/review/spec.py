"""The gate's settings, whether they came from kernel_map_test or from `kernel-embed check`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class GateSpec(NamedTuple):
    """The requirements for a map. docs/guides/gate.md describes the fields that are rule attributes.

    `archs` is the list that the map was built for, if any. `update` is the command that writes the
    baseline, and is empty for a gate without one. `baseline` is empty if the file is missing.
    """

    devices: list[str]
    names: list[str]
    waivers: list[str]
    key_prefix: str
    baseline: str
    update: str
    max_stored_bytes: str
    archs: list[str]
    runtimes: Sequence[str] = ()
    variants: Sequence[str] = ()
    by_key: bool = False
