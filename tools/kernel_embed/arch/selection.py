"""Decides what a build for some devices keeps, by each file's content and by its arch folder.

Code that we cannot judge is kept.
"""

from __future__ import annotations

from functools import lru_cache

from .table import AMD, NVIDIA
from .target import UNNAMED, UNREAD, Target, rank


def is_wanted(archs: tuple[str, ...], devices: list[Target]) -> bool:
    """Whether a listed device may run any of `archs`. True if either list is empty."""
    if not devices or not archs:
        return True
    return any(_may_run(code, device) for code in map(Target, archs) for device in devices)


def _runs(code: Target, device: Target) -> bool:
    return rank(code, device, unstated_matches=True)[0] > 0


def _may_run(code: Target, device: Target) -> bool:
    if code.processor == UNREAD or _runs(code, device):
        return True
    if not device.is_amd or code.processor == device.processor:
        return False
    if code.processor.endswith("-generic"):
        # An unknown generic family may include known processors, and an unknown processor may
        # belong to the family of its major version.
        is_of_version = code.processor.startswith(
            device.processor.removesuffix("-strict")[:-2] + "-"
        )
        return not code.is_known or (is_of_version and not device.is_known)
    return code.processor.startswith(UNNAMED) and not device.is_known


def arch_folders(folder: str) -> list[str]:
    """The components of a key's folder that name an architecture."""
    return [
        part
        for part in folder.split("/")
        if part.startswith(("gfx", "sm_", "compute_", "lto_", "tile_"))
        and Target(part).is_processor
    ]


def is_folder_wanted(folder: str, devices: list[Target]) -> bool:
    """Whether every arch that a key's folder names is wanted for these devices."""
    return not devices or all(is_wanted((name,), devices) for name in arch_folders(folder))


def holds(archs: tuple[str, ...], folder: str) -> bool:
    """Whether code for `archs` belongs in this arch folder."""
    place = Target(folder)
    return any(code.processor == folder or _may_run(code, place) for code in map(Target, archs))


@lru_cache(maxsize=256)  # This tries every processor, and every shard repeats the same few calls.
def also_served(archs: tuple[str, ...], folder: str) -> tuple[str, ...]:
    """The devices that are known to run `archs`, but for which the build would drop the folder."""
    processors = [p for p in AMD if not p.endswith("generic")] + [f"sm_{sm}" for sm in NVIDIA]
    codes, place = list(map(Target, archs)), Target(folder)
    return tuple(
        device.processor
        for device in map(Target, processors)
        if any(_runs(code, device) for code in codes) and not _may_run(place, device)
    )
