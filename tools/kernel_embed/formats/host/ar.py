"""Static archives, as GNU, BSD and Microsoft's tools write them."""

from __future__ import annotations

from collections.abc import Iterator

from ...errors import malformed
from ...model import decode
from ..binary import span

MAGIC, THIN_MAGIC = b"!<arch>\n", b"!<thin>\n"
_HEADER_SIZE = 60


def members(data: memoryview) -> Iterator[tuple[str, memoryview]]:
    """Each member's name and bytes. The archive's own tables are left out."""
    at, long_names = len(MAGIC), b""
    while at < len(data):
        header = bytes(span(data, at, _HEADER_SIZE, "an archive member's header"))
        name, size = header[:16].rstrip(), header[48:58].strip()
        if not (size.isdigit() and header.endswith(b"`\n")):
            raise malformed("an archive member's header is invalid")
        contents = memoryview(span(data, at + _HEADER_SIZE, int(size), "an archive member"))
        at += _HEADER_SIZE + len(contents) + len(contents) % 2
        if name == b"//":
            long_names = bytes(contents).replace(b"\0", b"\n")
            continue
        if name.startswith(b"#1/") and name[3:].isdigit():
            length = int(name[3:])
            name, contents = bytes(contents[:length]).rstrip(b"\0"), contents[length:]
        elif name.startswith(b"/"):
            if not name[1:].isdigit():
                continue
            name = long_names[int(name[1:]) :][:4096].partition(b"\n")[0]
        yield decode(name).replace("\\", "/").rstrip("/").rpartition("/")[2], contents
