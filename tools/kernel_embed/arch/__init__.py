"""Which devices run which code.

rules/private/arch/archs.bzl and the runtime's target.h apply the same rules in Starlark and C++.
tests/data/matching.txt holds all three to them.
"""

from __future__ import annotations

from ..errors import InputError
from .table import AMD, APIS, NVIDIA, NVIDIA_FAMILY_EXCEPTIONS

# Marks a processor in the arch list as newer than our table, and so no typo.
NEW = "new:"
# With the EF_AMDGPU_MACH number, stands in for the name of a processor that nothing names.
UNNAMED = "amdgcn-"

_FEATURES = ("sramecc", "xnack")


class Target:
    """A parsed target ID or device name. `sm` is 0 unless it is NVIDIA's."""

    __slots__ = ("features", "processor", "ptx", "sm", "suffix")

    def __init__(self, text: str) -> None:
        self.processor, *settings = text.split(":")
        self.features = {setting[:-1]: setting[-1:] for setting in settings}
        kind, _, version = self.processor.partition("_")
        self.ptx = kind == "compute"
        self.suffix = version[-1:] if version.endswith(("a", "f")) else ""
        digits = version[: len(version) - len(self.suffix)]
        is_nvidia = kind in ("sm", "compute") and _is_number(digits) and 2 <= len(digits) <= 3
        self.sm = int(digits) if is_nvidia else 0

    @property
    def generic(self) -> str:
        return AMD[self.processor][2] if self.processor in AMD else ""

    @property
    def is_known(self) -> bool:
        if self.sm:
            return self.sm in NVIDIA and self.suffix in NVIDIA[self.sm]
        return self.processor in AMD or self.processor in APIS

    @property
    def is_processor(self) -> bool:
        """Whether the name has the shape of a processor's, known to us or not."""
        name = self.processor
        numbered = len(name) in (6, 7) and _is_number(name[3:-1]) and name[-1] in "0123456789abcdef"
        return bool(self.sm) or (name.startswith("gfx") and (numbered or name.endswith("-generic")))


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdigit()


def _family(sm: int) -> int:
    return NVIDIA_FAMILY_EXCEPTIONS.get(sm, sm // 10)


def rank(code: Target, device: Target, unstated_matches: bool = False) -> tuple[int, str]:
    """How well `code` suits `device`, higher being better, or 0 and the reason that it does not.

    A device that leaves a feature unstated runs only code that is indifferent to it, unless
    `unstated_matches`: in the arch list, such a name stands for every setting.
    """
    if code.sm and device.sm:
        return _rank_nvidia(code, device)
    if code.processor == device.processor:
        base = 20
    elif device.generic and code.processor == device.generic:
        base = 10
    else:
        return 0, "built for another processor"
    for feature in _FEATURES:
        needed, actual = code.features.get(feature), device.features.get(feature)
        if needed and actual and needed != actual:
            return 0, f"needs the other {feature} setting"
        if needed and not actual and not unstated_matches:
            return 0, f"needs a device that states its {feature} setting"
    return base + sum(feature in code.features for feature in _FEATURES), ""


def _rank_nvidia(code: Target, device: Target) -> tuple[int, str]:
    if code.sm > device.sm:
        return 0, "needs a newer device"
    if code.suffix == "a" and code.sm != device.sm:
        return 0, "runs on its own compute capability only"
    if code.suffix == "f" and _family(code.sm) != _family(device.sm):
        return 0, "runs within its family only"
    if not code.ptx and _family(code.sm) != _family(device.sm):
        return 0, "a cubin runs within its major version only"
    return (0 if code.ptx else 10000) + code.sm * 4 + ("", "f", "a").index(code.suffix), ""


def parse_devices(text: str) -> list[str]:
    """The devices in a list as people paste it, in canonical form and each once."""
    devices: set[str] = set()
    for separator in ",;\"'":
        text = text.replace(separator, " ")
    for word in text.lower().split():
        name = canonical(word)
        target = Target(name)
        if target.sm:
            devices.add(f"sm_{target.sm}")
        else:
            # A generic processor stands for its family.
            family = [p for p, row in AMD.items() if row[2] == target.processor]
            devices.update([p + name[len(target.processor) :] for p in family] or [name])
    return sorted(devices)


def canonical(word: str) -> str:
    """One lower-case arch name, checked against the table and with its features in order."""
    is_new = word.startswith(NEW)
    processor, *settings = word.removeprefix(NEW).split(":")
    processor = _nvidia_spelling(processor)
    target = Target(processor)
    if not (target.is_known or (is_new and target.is_processor)):
        raise InputError(
            f"'{word}' is no known architecture; the nearest is '{_nearest(processor)}'",
            f"correct it, or write '{NEW}{processor}' for a processor newer than our table",
        )
    supported = AMD[processor][1] if processor in AMD else _FEATURES if processor[0] == "g" else ()
    valid = [feature + sign for feature in supported for sign in "+-"]
    if any(s not in valid for s in settings) or len({s[:-1] for s in settings}) < len(settings):
        raise InputError(
            f"'{word}' has a feature that {processor} lacks, or has one twice",
            f"use each at most once: {', '.join(valid)}" if valid else f"write '{processor}'",
        )
    return ":".join([processor, *sorted(settings)])


def _nvidia_spelling(word: str) -> str:
    """Also takes sm90, and 9.0 or 9.0+PTX as in TORCH_CUDA_ARCH_LIST."""
    version = word.removesuffix("+ptx").removeprefix("sm").replace(".", "")
    return f"sm_{version}" if _is_number(version[:1]) else word


def _nearest(word: str) -> str:
    import difflib

    names = [*AMD, *(f"sm_{sm}" for sm in NVIDIA), *APIS]
    return difflib.get_close_matches(word[:40], names, 1, 0.0)[0]


def is_wanted(archs: tuple[str, ...], devices: list[Target]) -> bool:
    """Whether a listed device can run any of `archs`. No list, or no arch, means yes."""
    if not devices or not archs:
        return True
    for code in map(Target, archs):
        for device in devices:
            # Code that nothing names may be for any new processor, so it is not dropped.
            unnamed = code.processor.startswith(UNNAMED) and not (device.is_known or device.sm)
            if unnamed or rank(code, device, unstated_matches=True)[0]:
                return True
    return False


def arch_folders(folder: str) -> list[str]:
    """The components of a key's folder that name an architecture."""
    return [
        part
        for part in folder.split("/")
        if part.startswith(("gfx", "sm_", "compute_")) and Target(part).is_processor
    ]


def holds(archs: tuple[str, ...], folder: str) -> bool:
    """Whether code for `archs` belongs in this arch folder."""
    place = Target(folder)
    return any(
        code.processor == place.processor == folder or rank(code, place, unstated_matches=True)[0]
        for code in map(Target, archs)
    )


def also_served(archs: tuple[str, ...], folder: str) -> list[str]:
    """The devices that run `archs`, but for which the build would drop the folder."""
    processors = [p for p in AMD if not p.endswith("generic")] + [f"sm_{sm}" for sm in NVIDIA]
    return [
        name
        for name in processors
        if is_wanted(archs, [Target(name)]) and not is_wanted((folder,), [Target(name)])
    ]
