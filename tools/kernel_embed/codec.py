"""zstd, the one thing beyond the standard library: a helper under Bazel, a package under pip."""

from __future__ import annotations

import importlib.util
import os
import struct
import subprocess
from typing import TYPE_CHECKING

from .errors import InputError, malformed

if TYPE_CHECKING:  # The package may be absent, so each function that uses it imports it.
    import zstandard

HOW_TO_READ = "To have it read, set read_compressed = True, or install kernel-embed[zstd]"


class Zstd:
    """Compresses and decompresses frames. A dictionary is raw content."""

    def compress(self, data: bytes, level: int, dictionary: bytes = b"") -> bytes:
        raise NotImplementedError

    def decompress(self, frame: bytes, size: int, dictionary: bytes = b"") -> bytes:
        """Exactly `size` bytes, or an InputError."""
        raise NotImplementedError

    def decompress_start(self, frame: bytes | memoryview, size: int, enough: int) -> bytes:
        """At least the first `enough` of those bytes."""
        return self.decompress(bytes(frame), size)


class HelperZstd(Zstd):
    """Speaks to tools/zstd_helper.cc, which starts on first use and ends with its input."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._process: subprocess.Popen[bytes] | None = None
        self._dictionary = b""

    def compress(self, data: bytes, level: int, dictionary: bytes = b"") -> bytes:
        return self._transform(b"c", data, level, dictionary)

    def decompress(self, frame: bytes, size: int, dictionary: bytes = b"") -> bytes:
        return self._transform(b"d", frame, size, dictionary)

    def close(self) -> None:
        """Ends the helper, if it was started."""
        if self._process:
            self._process.communicate()
            self._process, self._dictionary = None, b""

    def _transform(self, operation: bytes, data: bytes, number: int, dictionary: bytes) -> bytes:
        if dictionary != self._dictionary:
            self._ask(b"s", dictionary, 0)
            self._dictionary = dictionary
        return self._ask(operation, data, number)

    def _ask(self, operation: bytes, data: bytes, number: int) -> bytes:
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

    def compress(self, data: bytes, level: int, dictionary: bytes = b"") -> bytes:
        import zstandard

        parameters = zstandard.ZstdCompressionParameters.from_level(
            level, source_size=len(data), dict_size=len(dictionary), write_content_size=False
        )
        compressor = zstandard.ZstdCompressor(
            compression_params=parameters, dict_data=_raw(dictionary)
        )
        # The result has the room of the worst case until it is copied.
        return bytes(memoryview(compressor.compress(data)))

    def decompress(self, frame: bytes, size: int, dictionary: bytes = b"") -> bytes:
        import zstandard

        # Reading in pieces means that neither the frame's claim nor ours sizes an allocation.
        plain = bytearray()
        try:
            decompressor = zstandard.ZstdDecompressor(dict_data=_raw(dictionary))
            reader = decompressor.stream_reader(frame, read_across_frames=True)
            while len(plain) <= size and (piece := reader.read(1 << 20)):
                plain += piece
        except zstandard.ZstdError as error:
            raise _refused(str(error)) from None
        if len(plain) != size:
            raise _refused("wrong size")
        return bytes(plain)

    def decompress_start(self, frame: bytes | memoryview, size: int, enough: int) -> bytes:
        import zstandard

        if enough >= size:
            return self.decompress(bytes(frame), size)
        try:
            start = zstandard.ZstdDecompressor().stream_reader(frame).read(enough)
        except zstandard.ZstdError as error:
            raise _refused(str(error)) from None
        if len(start) < enough:
            raise _refused("wrong size")
        return start


def _raw(dictionary: bytes) -> zstandard.ZstdCompressionDict | None:
    import zstandard

    if not dictionary:
        return None
    return zstandard.ZstdCompressionDict(dictionary, dict_type=zstandard.DICT_TYPE_RAWCONTENT)


def _refused(reason: str) -> InputError:
    return malformed(f"data that zstd refuses ({reason})")


def find_codec() -> Zstd | None:
    """Under Bazel, the helper in the runfiles beside this package. Otherwise zstandard, if any."""
    beside = os.path.join(os.path.dirname(__file__), os.pardir, "zstd_helper")
    helper = os.environ.get("KERNEL_EMBED_ZSTD_HELPER") or os.path.abspath(beside)
    if os.path.isfile(helper):
        return HelperZstd(helper)
    return PackageZstd() if importlib.util.find_spec("zstandard") else None


def required(codec: Zstd | None) -> Zstd:
    if codec is None:
        raise InputError("this needs zstd", "install kernel-embed[zstd]")
    return codec
