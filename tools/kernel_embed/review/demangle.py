"""C++ names as their authors wrote them."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Iterable

from ..model import decode, encode

_DEMANGLERS = ("llvm-cxxfilt", "c++filt")


def demangled(names: Iterable[str]) -> dict[str, str]:
    """The plain form of those names that a demangler on PATH can read. With none, of no name."""
    mangled = sorted({name for name in names if name.startswith("_Z") and name.isprintable()})
    program = next(filter(None, map(shutil.which, _DEMANGLERS)), None)
    if not (mangled and program):
        return {}
    # On macOS both would otherwise take off the first underscore.
    command = [program, "--no-strip-underscore"]
    output = subprocess.run(command, input=encode("\n".join(mangled)), capture_output=True).stdout
    return {
        name: plain for name, plain in zip(mangled, decode(output).splitlines()) if name != plain
    }


def with_plain_names(names: list[str]) -> list[str]:
    plain = demangled(names)
    return [plain.get(name, name) for name in names]
