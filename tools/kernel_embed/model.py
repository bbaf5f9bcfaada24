"""What readers find in a file, and what a pack records. Zero and "" mean "the format does not say"."""

from __future__ import annotations

U32_MAX = 0xFFFFFFFF


class Arg:
    """One kernel argument: a range of the argument buffer, or a binding."""

    __slots__ = ("binding", "kind", "name", "offset", "set", "size", "type")

    def __init__(
        self,
        name: str = "",
        kind: str = "",
        type: str = "",
        offset: int = 0,
        size: int = 0,
        set: int = 0,
        binding: int = 0,
    ) -> None:
        self.name = name
        self.kind = kind
        self.type = type
        self.offset = offset
        self.size = size
        self.set = set
        self.binding = binding

    @property
    def is_padding(self) -> bool:
        """Whether it only fills a gap. Kernels written in assembly, as AITER's, list their gaps."""
        is_named_so = self.name == "pad" or self.name.startswith("_pad")
        return self.kind == "hidden_none" or (self.kind == "by_value" and is_named_so)


ARG_TEXTS = ("name", "kind", "type")
ARG_NUMBERS = ("offset", "size", "set", "binding")


KERNEL_NUMBERS = (
    "args_size",
    "max_workgroup_size",
    "shared_bytes",
    "dynamic_shared_bytes",
    "private_bytes",
    "wavefront_size",
    "scalar_registers",
    "vector_registers",
)


class Kernel:
    """One entry point, as built for one target."""

    __slots__ = (
        "aliases",
        "args",
        "launch_tags",
        "name",
        "target",
        "workgroup_size",
        *KERNEL_NUMBERS,
    )

    def __init__(self, name: str, target: str) -> None:
        self.name = name
        self.target = target
        self.aliases: tuple[str, ...] = ()
        self.args: tuple[Arg, ...] = ()
        self.launch_tags: tuple[str, ...] = ()
        self.workgroup_size: tuple[int, ...] = (0, 0, 0)
        self.args_size = self.max_workgroup_size = self.wavefront_size = 0
        self.shared_bytes = self.dynamic_shared_bytes = self.private_bytes = 0
        self.scalar_registers = self.vector_registers = 0


class Code:
    """Bytes that a driver loads, and what a reader learnt of them.

    `name` tells apart the several that a container holds. `notes` become warnings.
    `includes` are the files that a source includes in quotes. A large file's `data` is a view of
    its mapping.
    """

    __slots__ = ("archs", "data", "format", "includes", "kernels", "name", "notes")

    def __init__(
        self, format: str, data: bytes | memoryview, archs: tuple[str, ...], kernels: list[Kernel]
    ) -> None:
        self.format = format
        self.data = data
        self.archs = archs
        self.kernels = kernels
        self.name = ""
        self.notes: list[str] = []
        self.includes: tuple[str, ...] = ()

    def key(self, file_key: str, ordinal: int, count: int) -> str:
        """A file's only code takes its key. Several sit under it, as under a folder."""
        return file_key if count == 1 else f"{file_key}/{self.name or ordinal}"


class Extent:
    """Where some bytes lie in a shard. `bases` are what they were compressed against.

    Data has a `digest` too, since all files of one size that end in their own CRC-32 have one `crc`.
    """

    __slots__ = (
        "bases",
        "codec",
        "crc",
        "digest",
        "offset",
        "shard",
        "size",
        "stored_crc",
        "stored_size",
    )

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


class Shard:
    """A run of blobs: linked in, or in the side-car called `file`."""

    __slots__ = ("file", "id", "size")

    def __init__(self, file: str = "", id: int = 0, size: int = 0) -> None:
        self.file = file
        self.id = id
        self.size = size


class Entry:
    """A keyed blob. `origin` names its source file in messages, and stays out of packs."""

    __slots__ = ("alignment", "archs", "extent", "format", "kernels", "key", "origin")
    extent: Extent

    def __init__(
        self,
        key: str,
        format: str,
        archs: tuple[str, ...],
        kernels: list[Kernel],
        alignment: int,
        origin: str,
    ) -> None:
        self.key = key
        self.format = format
        self.archs = archs
        self.kernels = kernels
        self.alignment = alignment
        self.origin = origin


class Index:
    """A map's own entries and shards.

    `members` are the ids of the maps whose entries it also offers. `namespace` holds its accessor.
    """

    __slots__ = ("entries", "id", "label", "members", "namespace", "shards")

    def __init__(
        self, label: str, entries: list[Entry], shards: list[Shard], namespace: str = ""
    ) -> None:
        self.label = label
        self.namespace = namespace
        self.entries = entries
        self.shards = shards
        self.id = 0
        self.members: list[int] = []


def encode(text: str) -> bytes:
    """Keys and names are bytes in a pack; whatever is not UTF-8 survives the round trip."""
    return text.encode("utf-8", "surrogateescape")


def byte_order(text: str) -> str:
    """A sort key that orders texts as their bytes. It copies nothing for ASCII."""
    return text if text.isascii() else encode(text).decode("latin-1")


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")
