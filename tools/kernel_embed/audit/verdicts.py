"""Decides a binary's verdict for one GPU."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .. import arch, needs
from ..model import Entry, Image, Kernel
from ..resolver import DOES_NOT_LOAD, KernelsByName, rank_kernel, taken_image
from ..review.waivers import Waiver
from .binary import Binary

NATIVE, JIT, PARTIAL, NONE, UNKNOWN = "native", "jit", "partial", "none", "unknown"
_NVIDIA, _AMD = "nvidia", "amd"
_EXAMPLES = 3
# The feature settings that a GPU reports unless its owner has changed them.
_DEFAULT_FEATURES = {"sramecc": "+", "xnack": "-"}

KNOWN_GPUS = [
    *(f"sm_{sm}" for sm in arch.NVIDIA),
    *(name for name in arch.AMD if not name.endswith("-generic")),
    *arch.APIS,
]


class Unit(NamedTuple):
    """Code that a GPU either has or lacks as a whole: a container, or a kernel name in a map.

    `image` is the image that the GPU would load, if there is one.
    """

    image: Image | None
    kernels: Sequence[str]
    reason: str = ""
    is_unread: bool = False


@dataclass
class Verdict:
    total: int = 0
    compiled: int = 0
    """How many units the driver must compile first."""
    missing: int = 0
    unread: int = 0
    waived: int = 0
    """How many of the missing and unread units a waiver excuses."""
    examples: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    needs: dict[str, str] = field(default_factory=dict)
    lacking: set[str] = field(default_factory=set)
    """The names of the kernels in the missing units, as far as they were read."""

    @property
    def served(self) -> int:
        return self.total - self.missing - self.unread

    @property
    def word(self) -> str:
        if self.missing:
            return PARTIAL if self.served or self.unread else NONE
        return UNKNOWN if self.unread else JIT if self.compiled else NATIVE

    @property
    def passes(self) -> bool:
        return self.waived == self.missing + self.unread


def vendor_of(target: str) -> str:
    """Each of Vulkan, Metal and OpenCL counts as a vendor of its own."""
    if target in arch.APIS:
        return target
    return _NVIDIA if arch.Target(target).sm else _AMD


def _vendors(entry: Entry) -> set[str]:
    """The vendors that an entry has code for. LTO-IR has none, since no driver loads it."""
    if entry.format in ("hsa", "bundle"):
        return {_AMD}
    if entry.format in ("cubin", "ptx", "tileir", "fatbin"):
        return set() if all(name.startswith("lto_") for name in entry.archs) else {_NVIDIA}
    return {kernel.target for kernel in entry.kernels}


class Judge:
    def __init__(self, binary: Binary, waivers: Sequence[Waiver]) -> None:
        self._binary, self._waivers = binary, waivers
        self._maps = [KernelsByName(entries) for entries in binary.maps]
        # An unread file has no kernel names to look up, so it is judged like a container.
        nameless = [entry for entries in binary.maps for entry in entries if not entry.kernels]
        self._containers = binary.containers + [e for e in nameless if _is_unread(e)]
        self.vendors = {vendor for entry in binary.entries() for vendor in _vendors(entry)}

    def verdict(self, device: str) -> Verdict | None:
        """Returns None if the binary has no code for the device's vendor."""
        vendor, exact = vendor_of(device), with_default_features(device)
        if vendor not in self.vendors:
            return None
        verdict, images = Verdict(), set()
        for unit in (*self._container_units(vendor, exact), *self._name_units(vendor, exact)):
            verdict.total += 1
            if unit.image:
                images.add(unit.image)
                verdict.compiled += _is_compiled_on_load(unit.image.target)
            else:
                self._count_lack(verdict, unit, device)
        verdict.needs = needs.highest(images)
        return verdict if verdict.total else None

    def _count_lack(self, verdict: Verdict, unit: Unit, device: str) -> None:
        if unit.is_unread:
            verdict.unread += 1
        else:
            verdict.missing += 1
            verdict.lacking.update(unit.kernels)
        name = self._binary.name or self._binary.path
        whole = [name, name.rpartition("/")[2]]
        is_waived = any(self._is_waived(each, device) for each in whole)
        if is_waived or (unit.kernels and all(self._is_waived(k, device) for k in unit.kernels)):
            verdict.waived += 1
        if unit.kernels and len(verdict.examples) < _EXAMPLES:
            verdict.examples.append(unit.kernels[0])
        if unit.reason and unit.reason not in verdict.reasons[:_EXAMPLES]:
            verdict.reasons = [*verdict.reasons, unit.reason][:_EXAMPLES]

    def _is_waived(self, name: str, device: str) -> bool:
        return bool([waiver for waiver in self._waivers if waiver.excuses(name, device)])

    def _container_units(self, vendor: str, device: str) -> Iterator[Unit]:
        for entry in self._containers:
            if vendor not in _vendors(entry):
                continue
            image, names = taken_image(entry, device), [kernel.name for kernel in entry.kernels]
            if not entry.archs or (not image and arch.UNREAD in entry.archs):
                yield Unit(None, names, "some of its code could not be read", is_unread=True)
            elif reason := self._binary.unavailable.get(entry) if image else "":
                yield Unit(None, names, reason)
            elif image and image.fault:
                yield Unit(None, names, f"some of its code {DOES_NOT_LOAD}: {image.fault}")
            elif image and (lacking := _lacking(entry, image)):
                yield Unit(None, lacking, "the image that the driver takes lacks some kernels")
                if held := sorted({*names} - {*lacking}):
                    yield Unit(image, held)
            else:
                yield Unit(image, names)
        for _ in range(self._binary.missing_deps):
            yield Unit(None, (), "a dep of its map was not examined", is_unread=True)

    def _name_units(self, vendor: str, device: str) -> Iterator[Unit]:
        for kernels in self._maps:
            for name in kernels.names(""):
                own = [
                    (entry, kernel)
                    for entry, kernel in kernels.named(name)
                    if kernel.name == name and vendor_of(kernel.target) == vendor
                ]
                if own:
                    yield self._name_unit(name, own, device)

    def _name_unit(self, name: str, own: list[tuple[Entry, Kernel]], device: str) -> Unit:
        """A tie between kernels is not a failure here, since a key or a key prefix can pick one."""
        ranks = [rank_kernel(entry, kernel, device) for entry, kernel in own]
        best = max(score for score, _ in ranks)
        if not best:
            faults = [reason for _, reason in ranks if reason.startswith(DOES_NOT_LOAD)]
            return Unit(None, [name], f"some of its code {faults[0]}" if faults else "")
        chosen = [pair for pair, (score, _) in zip(own, ranks) if score == best]
        for entry, kernel in chosen:
            image = entry.image_of(kernel.target)
            if entry in self._binary.unavailable:
                return Unit(None, [name], self._binary.unavailable[entry])
            if image.fault:
                return Unit(None, [name], f"some of its code {DOES_NOT_LOAD}: {image.fault}")
        return Unit(image, [name])


def _lacking(entry: Entry, image: Image) -> list[str]:
    """The kernels that only the container's other images have."""
    held = {kernel.name for kernel in entry.kernels if kernel.target == image.target}
    return [] if image.is_unread else sorted({kernel.name for kernel in entry.kernels} - held)


def with_default_features(device: str) -> str:
    """Adds the default for each feature that `device` omits, since code may need one setting."""
    target = arch.Target(device)
    supported = arch.AMD[target.processor][1] if target.processor in arch.AMD else ()
    settings = {feature: _DEFAULT_FEATURES[feature] for feature in supported} | target.features
    return target.processor + "".join(f":{name}{sign}" for name, sign in sorted(settings.items()))


def _is_unread(entry: Entry) -> bool:
    return any(image.is_unread for image in entry.images) or not (entry.images or entry.archs)


def _is_compiled_on_load(target: str) -> bool:
    return target.startswith(("compute_", "tile_")) or target == arch.AMD_SPIRV
