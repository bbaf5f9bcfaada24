"""zstd, the one thing beyond the standard library: a helper under Bazel, a package under pip."""

from __future__ import annotations

import struct

from .errors import InputError, malformed

TYPE_CHECKING = False
if TYPE_CHECKING:
    import subprocess

    import zstandard

HOW_TO_READ = "To have it read, set read_compressed = True, or install kernel-embed[zstd]"

# Higher levels gain 2% on AITER's tree, for half as much time again.
LEVEL = 6


class Zstd:
    """Compresses and decompresses single frames. A dictionary is raw content."""

    def compress(self, data: bytes, dictionary: bytes = b"") -> bytes:
        raise NotImplementedError

    def decompress(self, frame: bytes, size: int, dictionary: bytes = b"") -> bytes:
        """Exactly `size` bytes, or an InputError."""
        raise NotImplementedError


class HelperZstd(Zstd):
    """Speaks to tools/zstd_helper.cc, which starts on first use and ends with its input."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._process: subprocess.Popen[bytes] | None = None
        self._dictionary = b""

    def compress(self, data: bytes, dictionary: bytes = b"") -> bytes:
        return self._transform(b"c", data, LEVEL, dictionary)

    def decompress(self, frame: bytes, size: int, dictionary: bytes = b"") -> bytes:
        return self._transform(b"d", frame, size, dictionary)

    def _transform(self, operation: bytes, data: bytes, number: int, dictionary: bytes) -> bytes:
        if dictionary != self._dictionary:
            self._ask(b"s", dictionary, 0)
            self._dictionary = dictionary
        return self._ask(operation, data, number)

    def _ask(self, operation: bytes, data: bytes, number: int) -> bytes:
        import subprocess

        if self._process is None:
            self._process = subprocess.Popen(
                [self._path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        requests.write(struct.pack("<QQQ", operation[0], number, len(data)))
        requests.write(data)
        requests.flush()
        header = replies.read(16)
        if len(header) < 16:
            raise InputError(
                "the zstd helper stopped", "check that the machine has memory to spare"
            )
        failed, size = struct.unpack("<QQ", header)
        reply = replies.read(size)
        if failed:
            raise _refused(reply.decode())
        return reply


class PackageZstd(Zstd):
    """Uses the zstandard package."""

    def __init__(self) -> None:
        self._compressor: tuple[bytes, zstandard.ZstdCompressor] | None = None

    def compress(self, data: bytes, dictionary: bytes = b"") -> bytes:
        import zstandard

        if self._compressor is None or self._compressor[0] != dictionary:
            compressor = zstandard.ZstdCompressor(level=LEVEL, dict_data=_raw(dictionary))
            self._compressor = (dictionary, compressor)
        return self._compressor[1].compress(data)

    def decompress(self, frame: bytes, size: int, dictionary: bytes = b"") -> bytes:
        import zstandard

        # Reading in pieces means that neither the frame's claim nor ours sizes an allocation.
        plain = bytearray()
        try:
            reader = zstandard.ZstdDecompressor(dict_data=_raw(dictionary)).stream_reader(frame)
            while len(plain) <= size and (piece := reader.read(1 << 20)):
                plain += piece
        except zstandard.ZstdError as error:
            raise _refused(str(error)) from None
        if len(plain) != size:
            raise _refused("wrong size")
        return bytes(plain)


def _raw(dictionary: bytes) -> zstandard.ZstdCompressionDict | None:
    import zstandard

    if not dictionary:
        return None
    return zstandard.ZstdCompressionDict(dictionary, dict_type=zstandard.DICT_TYPE_RAWCONTENT)


def _refused(reason: str) -> InputError:
    return malformed(f"data that zstd refuses ({reason})")


def required(codec: Zstd | None) -> Zstd:
    if codec is None:
        raise InputError("this needs zstd", "install kernel-embed[zstd]")
    return codec
