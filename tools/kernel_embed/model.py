"""What readers find in a file, and what a pack records. Zero and "" mean "the format does not say"."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import NamedTuple

U32_MAX = 0xFFFFFFFF
VERSION_PATTERN = r"[0-9]{1,9}\.[0-9]{1,9}"


class Arg(NamedTuple):
    """One kernel argument: a range of the argument buffer, or a binding."""

    name: str = ""
    kind: str = ""
    type: str = ""
    offset: int = 0
    size: int = 0
    set: int = 0
    binding: int = 0

    @property
    def is_hidden(self) -> bool:
        """Whether HIP fills it in, and not the caller."""
        return self.kind.startswith("hidden_")

    @property
    def is_padding(self) -> bool:
        """Whether its kind or name says that it fills a gap. Kernels in assembly list their gaps."""
        is_named_so = self.name == "pad" or self.name.startswith("_pad")
        return self.kind == "hidden_none" or (self.kind == "by_value" and is_named_so)


ARG_TEXTS = ("name", "kind", "type")
ARG_NUMBERS = ("offset", "size", "set", "binding")


@dataclass(eq=False)
class Kernel:
    """One entry point, as built for one target."""

    name: str
    target: str
    aliases: tuple[str, ...] = ()
    workgroup_size: tuple[int, ...] = (0, 0, 0)
    args_size: int = 0
    max_workgroup_size: int = 0
    shared_bytes: int = 0
    dynamic_shared_bytes: int = 0
    private_bytes: int = 0
    wavefront_size: int = 0
    scalar_registers: int = 0
    vector_registers: int = 0
    uses_dynamic_stack: bool = False
    launch_tags: tuple[str, ...] = ()
    args: tuple[Arg, ...] = ()

    @property
    def total_shared_bytes(self) -> int:
        return self.shared_bytes + self.dynamic_shared_bytes


KERNEL_FIELDS = tuple(each.name for each in fields(Kernel))
KERNEL_NUMBERS = tuple(each.name for each in fields(Kernel) if each.type == "int")
# A kernel's traits are all its fields but the name, in their order. Many kernels share them.
traits_of = attrgetter(*KERNEL_FIELDS[1:])


class TraitNumbers:
    """Numbers kernels' traits, and their lists of arguments, so that each is stored once."""

    def __init__(self) -> None:
        self.arg_lists: dict[tuple[Arg, ...], int] = {}
        self.traits: dict[tuple[object, ...], int] = {}
        """In these, the number of a list stands for the arguments."""
        self._seen: dict[int, tuple[tuple[Arg, ...], int]] = {}

    def of(self, kernel: Kernel) -> int:
        *others, args = traits_of(kernel)
        # Most kernels share the very same long tuple. Hashing it each time doubles the time to link.
        if id(args) not in self._seen:
            self._seen[id(args)] = (args, self.arg_lists.setdefault(args, len(self.arg_lists)))
        return self.traits.setdefault((*others, self._seen[id(args)][1]), len(self.traits))


class Need(NamedTuple):
    """Because of `cause`, code needs at least this version of a runtime. `fix` is the way round it."""

    runtime: str
    version: str
    cause: str
    fix: str


class Image(NamedTuple):
    """A file's code for one target. A driver takes one image from a file, and ignores the others.

    `target` is one of the file's archs, or is empty if the file has none.
    """

    target: str
    needs: tuple[Need, ...] = ()
    features: tuple[str, ...] = ()
    """The capabilities and extensions of SPIR-V that a device must have."""
    fault: str = ""
    """Why the image does not load. It is empty for a sound one."""
    excess_shared_bytes: int = 0
    """A kernel's static shared memory, where the fault is that the target allows less."""
    is_unread: bool = False
    """Whether we could not see into it, and so know neither its kernels nor all that it needs."""


@dataclass(eq=False)
class Code:
    """Bytes that a driver loads, and what a reader learnt of them.

    `name` tells apart the several that a container holds. `notes` become warnings.
    `includes` are the files that a source includes in quotes. A large file's `data` is a view of
    its mapping. `images` are sorted by their targets.
    """

    format: str
    data: bytes | memoryview
    kernels: list[Kernel]
    images: tuple[Image, ...] = (Image(""),)
    name: str = ""
    notes: list[str] = field(default_factory=list)
    includes: tuple[str, ...] = ()
    is_compiled_in: bool = False
    """Whether it is one source file's part of a host binary."""

    @property
    def archs(self) -> tuple[str, ...]:
        return tuple([image.target for image in self.images if image.target])

    def key(self, file_key: str, ordinal: int, count: int) -> str:
        """A file's only code takes its key. Several sit under it, as under a folder."""
        return file_key if count == 1 else f"{file_key}/{self.name or ordinal}"


@dataclass(eq=False)
class Shard:
    """A run of blobs: linked in, or in the side-car called `file`."""

    file: str = ""
    id: int = 0
    size: int = 0


class Extent:
    """Where some bytes lie in a shard. `bases` are what they were compressed against.

    Data has a `digest` too, since all files of one size that end in their own CRC-32 have one `crc`.
    """

    def __init__(self, shard: Shard, offset: int, size: int, crc: int) -> None:
        self.shard = shard
        self.offset = offset
        self.size = self.stored_size = size
        self.crc = self.stored_crc = crc
        self.codec = self.digest = 0
        self.bases: tuple[Extent, ...] = ()

    def has_bytes_of(self, other: Extent) -> bool:
        """A manifest, and a pack of version 1, have no digests."""
        agree = self.digest == other.digest or not (self.digest and other.digest)
        return agree and (self.size, self.crc) == (other.size, other.crc)


@dataclass(eq=False)
class Entry:
    """A keyed blob. `origin` names its source file in messages, and stays out of packs.

    Data has no `images`. Neither has code in a pack from before we recorded them.
    """

    key: str
    format: str
    archs: tuple[str, ...]
    kernels: list[Kernel]
    alignment: int
    origin: str
    images: tuple[Image, ...] = ()
    is_compiled_in: bool = False
    """As in Code, while the binary itself is being looked at. A pack does not record it."""
    extent: Extent = field(init=False, repr=False)

    def image_of(self, target: str) -> Image:
        """The image that holds the kernels of this target."""
        found = (image for image in self.images if image.target in (target, ""))
        return next(found, Image(target))


class KeyRule(NamedTuple):
    """A file's key is `prefix`, and then its path within `root`, less the folders `strip_prefix`."""

    strip_prefix: str = ""
    prefix: str = ""
    flatten: bool = False
    """Whether only the file's own name follows the prefix."""
    root: str = ""
    """An index does not record this. Empty stands for the Bazel package, or the current folder."""

    def start(self, folder: str) -> str | None:
        """What the keys of a folder's files start with, or None if the rule does not cover it."""
        below = posixpath.relpath(
            folder or ".", posixpath.join(self.root, self.strip_prefix) or "."
        )
        if below.partition("/")[0] == "..":
            return None
        return self.prefix if below == "." or self.flatten else f"{self.prefix}{below}/"


@dataclass(eq=False)
class Index:
    """A map's own entries and shards.

    `members` are the ids of the maps whose entries it also offers. `namespace` holds its accessor.
    """

    label: str
    entries: list[Entry]
    shards: list[Shard]
    namespace: str = ""
    id: int = 0
    members: list[int] = field(default_factory=list)
    key_rule: KeyRule = field(default_factory=KeyRule)


def encode(text: str) -> bytes:
    """Keys and names are bytes in a pack; whatever is not UTF-8 survives the round trip."""
    return text.encode("utf-8", "surrogateescape")


def byte_order(text: str) -> str:
    """A sort key that orders texts as their bytes. It copies nothing for ASCII."""
    return text if text.isascii() else encode(text).decode("latin-1")


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")
