"""Builds the runtime for other systems, with zig's clang and its copies of their C libraries."""

import sys

from tests.support import HSA, ROOT, RUNTIME, WARNINGS, kernel_embed, run
from tests.support.linking import INCLUDES

TARGETS = ["x86-linux-musl", "x86_64-linux-musl", "aarch64-macos", "x86_64-windows-gnu"]


def zig(folder, target, *arguments):
    run(sys.executable, "-m", "ziglang", "c++", f"--target={target}", *arguments, cwd=folder)


def compile_probe(folder, target, without=("zstd.cc",)):
    """The objects of probe.cc, over a side-car map with an embedded dep.

    `without` names sources of the runtime to leave out. The packaged zstd is for the host alone.
    """
    flags = ["embed", "--form=assembly", f"--root={HSA}"]
    kernel_embed(*flags, "--name=inner", HSA / "gfx942", cwd=folder)
    beside = ["--name=k", "--storage=sidecar", "--dep=inner.index", "--c-function=the_map"]
    kernel_embed(*flags, *beside, HSA / "gfx950", cwd=folder)
    # One file of them all, since most of the time goes to the standard headers.
    runtime = [path for path in sorted(RUNTIME.glob("*.cc")) if path.name not in without]
    sources = [ROOT / "tests/support/probe.cc", *runtime]
    (folder / "all.cc").write_text("".join(f'#include "{path}"\n' for path in sources))
    options = ["-std=c++17", *WARNINGS, *INCLUDES, "-I.", '-DHEADER="k.h"', "-DMAP=k"]
    options += ["-fno-sanitize=all", "-Wno-unused-command-line-argument"]
    for source in ("all.cc", "k.cc", "inner.cc"):
        zig(folder, target, *options, "-c", source, "-o", f"{source}.o")
    for source in ("k.S", "inner.S"):
        zig(folder, target, "-c", source, "-o", f"{source}.o")
    return sorted(folder.glob("*.o"))
