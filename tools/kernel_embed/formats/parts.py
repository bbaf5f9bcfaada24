"""The images of a fatbin or bundle as its headers describe them, without a full read."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ..model import Image
from .binary import Bytes


class Part(NamedTuple):
    image: Image
    """Built from the headers and first bytes, so it may lack a fault that a full read finds."""
    format: str
    stored_size: int
    """Parts compressed together divide the stored size in proportion to their plain sizes."""
    plain_size: int
    plain: Callable[[], Bytes | None]
    """Returns the part's uncompressed bytes, or None if we cannot decompress them."""
