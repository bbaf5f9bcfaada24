"""The images of a fatbin or bundle as its headers describe them, so with little or nothing read."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ..model import Image
from .binary import Bytes


class Part(NamedTuple):
    image: Image
    """Only what the headers and the first bytes tell. So it may lack a fault that a full read finds."""
    format: str
    stored_size: int
    """Parts that were compressed together share the stored bytes by their plain sizes."""
    plain_size: int
    plain: Callable[[], Bytes | None]
    """Gives its bytes, or None if we cannot decompress them."""
