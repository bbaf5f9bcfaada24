"""Reads what probe.cc prints."""

import zlib
from pathlib import Path
from typing import NamedTuple


class Probed(NamedTuple):
    size: int
    crc: int
    alignment: int
    arch: str
    error: str


def parse(output):
    rows = (line.split("\t") for line in output.replace("\r", "").split("\n") if line)
    return {
        bytes.fromhex(key).decode(): Probed(int(size), int(crc), int(alignment), arch, error)
        for key, size, crc, alignment, arch, error in rows
    }


def assert_holds(probed, files, alignment=1):
    """The program found exactly these keys, in order, with these bytes."""
    files = {key: c.read_bytes() if isinstance(c, Path) else c for key, c in files.items()}
    assert list(probed) == sorted(files, key=str.encode)
    assert {key: (p.size, p.crc, p.error) for key, p in probed.items()} == {
        key: (len(data), zlib.crc32(data), "") for key, data in files.items()
    }
    assert all(p.alignment >= alignment for p in probed.values())
