"""Reads a host program, library, object or archive as a kernel file, one Code per container."""

from __future__ import annotations

from collections import Counter

from ...codec import Zstd
from ...errors import InputError, UnjudgedCode
from ...files import forget
from ...model import Code
from ..amd import bundle, hsa
from ..binary import Bytes
from ..nvidia import fatbin
from ..strays import refusal
from . import device_code, tvm_library

_READERS = {"fatbin": fatbin.read, "bundle": bundle.read, "hsa": hsa.read}


def read(data: Bytes, codec: Zstd | None) -> list[Code]:
    if codes := tvm_library.read(data):
        return codes
    try:
        found = device_code.find(memoryview(data))
    except InputError:
        # Report damage only if the file appears to contain device code.
        if device_code.may_have_some(memoryview(data)):
            raise
        found = device_code.DeviceCode()
    if not found.containers:
        for words in sorted(found.unjudged.keys() - {device_code.NO_SECTIONS}):
            raise UnjudgedCode(words, "use the linked library or object that holds the code")
        raise refusal(bytes(data[:64]))
    counts, seen = Counter(each.member for each in found.containers), Counter[str]()
    said: set[str] = set()
    for container in found.containers:
        code, member = read_container(container, codec), container.member
        code.name = member if counts[member] == 1 else f"{member}/{seen[member]}".lstrip("/")
        seen[member] += 1
        # The source files of a library mostly produce the same warnings, so report each only once.
        code.notes = [note for note in code.notes if note not in said]
        said.update(code.notes)
        codes.append(code)
    codes[0].notes += [words for words in found.unjudged if words != device_code.WAS_LINKED]
    return codes


def read_container(container: device_code.Container, codec: Zstd | None) -> Code:
    try:
        (code,) = _READERS[container.format](container.data, codec)
    except InputError as error:
        raise type(error)(f"at {container.where}: {error.cause}", error.fix) from None
    forget(container.data)
    code.is_compiled_in = True
    return code
