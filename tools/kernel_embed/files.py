"""Writes files so that a failure or an interrupt leaves the old one, or none."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO


class Outputs:
    """Files that all take their names when the `with` block ends well, and otherwise none does."""

    def __init__(self) -> None:
        self._pending: list[tuple[BinaryIO, str, str, bool]] = []

    def __enter__(self) -> Outputs:
        return self

    def open(self, path: str, keep_if_same: bool = False) -> BinaryIO:
        """With `keep_if_same`, an unchanged file keeps its time, so nothing is rebuilt for it."""
        if os.path.isdir(path):
            raise IsADirectoryError(0, "is a folder, where a file should go", path)
        folder = os.path.dirname(path)
        os.makedirs(folder or ".", exist_ok=True)
        temporary = os.path.join(folder, f".{os.urandom(8).hex()}.tmp")
        file = open(temporary, "x+b", buffering=1 << 18)  # noqa: SIM115 (closed by __exit__)
        self._pending.append((file, temporary, path, keep_if_same))
        return file

    def write(self, path: str, data: bytes | bytearray, keep_if_same: bool = False) -> None:
        with self.open(path, keep_if_same) as file:
            file.write(data)

    def __exit__(self, failure: object, *details: object) -> None:
        try:
            if not failure:
                for file, _, _, _ in self._pending:
                    file.close()
                for _, temporary, path, keep_if_same in self._pending:
                    if not (keep_if_same and _same(temporary, path)):
                        os.replace(temporary, path)
        finally:
            for _, temporary, _, _ in self._pending:
                if os.path.exists(temporary):
                    os.unlink(temporary)
            for file, _, _, _ in self._pending:
                file.close()


def _same(new: str, old: str) -> bool:
    import filecmp

    return os.path.isfile(old) and filecmp.cmp(new, old, shallow=False)


def read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.readall()
