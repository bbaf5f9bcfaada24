"""The usual ways to embed kernels, which the benchmark measures us against."""

import itertools
import json
import lzma
import random
import statistics
import sys
import time
from pathlib import Path

_HEX = [f"0x{byte:02x}," for byte in range(256)]
_MAP = (
    "#define AITER_EMBEDDED_HSA_MAP baseline\n"
    "inline const std::unordered_map<std::string, std::string_view> baseline"
)


def hex_header(files):
    """Byte arrays in a header, and an unordered_map that is built before main."""
    lines = [
        "#pragma once",
        "#include <string>",
        "#include <string_view>",
        "#include <unordered_map>",
    ]
    for number, path in enumerate(files.values()):
        text = "".join(map(_HEX.__getitem__, path.read_bytes()))
        lines.append(f"alignas(4096) inline const unsigned char blob{number}[] = {{")
        lines += [text[at : at + 80] for at in range(0, len(text), 80)] + ["};"]
    rows = _rows(files, "reinterpret_cast<const char*>(blob%d)")
    return "\n".join([*lines, f"{_MAP} = {{\n{rows}}};\n"])


def _rows(files, address):
    return "".join(
        f"{{{json.dumps(key)}, {{{address % number}, {path.stat().st_size}}}}},\n"
        for number, (key, path) in enumerate(files.items())
    )


def incbin_assembly(paths, symbols=None):
    """A symbol for each file, with no checks and no index. By default they are blob0, blob1 and so on."""
    blobs = "".join(
        f".balign 4096\n.globl {symbol}\n{symbol}: .incbin {json.dumps(str(path))}\n"
        for path, symbol in zip(paths, symbols or map("blob{}".format, itertools.count()))
    )
    return f'.section .rodata\n{blobs}.section .note.GNU-stack,"",%progbits\n'


def incbin_map_header(files):
    """The same map over those symbols. From a table, since GCC takes minutes over a long initializer."""
    includes = "".join(
        f"#include <{name}>\n" for name in ("string", "string_view", "unordered_map")
    )
    symbols = "".join(f'extern "C" const char blob{n}[];\n' for n in range(len(files)))
    return (
        f"{includes}{symbols}"
        f"constexpr std::pair<const char*, std::string_view> rows[] = {{\n{_rows(files, 'blob%d')}}};\n"
        f"{_MAP}(std::begin(rows), std::end(rows));\n"
    )


class LzmaBlocks:
    """AOTriton's way: neighbouring files are joined into blocks of 4 MiB, each one LZMA stream."""

    def __init__(self, paths):
        start, blocks, self._block_of = time.perf_counter(), [bytearray()], []
        for path in paths:
            data = path.read_bytes()
            if blocks[-1] and len(blocks[-1]) + len(data) > 4 << 20:
                blocks.append(bytearray())
            blocks[-1] += data
            self._block_of.append(len(blocks) - 1)
        self._streams = [lzma.compress(block) for block in blocks]
        self.seconds = time.perf_counter() - start
        self.total, self.size = sum(map(len, blocks)), sum(map(len, self._streams))

    def first_use_ms(self):
        """The median time to decompress a file's block."""
        times = []
        for block in random.Random(1).choices(self._block_of, k=301):
            start = time.perf_counter()
            lzma.decompress(self._streams[block])
            times.append(time.perf_counter() - start)
        return statistics.median(times) * 1000


if __name__ == "__main__":
    print(hex_header({name: Path(name) for name in sys.argv[1:]}))
