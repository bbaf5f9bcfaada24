"""Builds programs outside Bazel."""

import atexit
import functools
import shutil
import tempfile
from pathlib import Path

from tests.support import ROOT, RUNTIME, run

INCLUDES = [f"-I{RUNTIME}", f"-I{ROOT}"]


@functools.cache
def runtime(compiler="g++", *flags):
    """What to link for the whole runtime, which is compiled once per set of flags."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    run(
        compiler,
        "-std=c++17",
        "-O1",
        "-fPIC",
        *flags,
        *INCLUDES,
        "-c",
        *RUNTIME.glob("*.cc"),
        cwd=folder,
    )
    run("ar", "rcs", "runtime.a", *folder.glob("*.o"), cwd=folder)
    return [folder / "runtime.a", "-lzstd", "-pthread"]


def link(folder, *arguments, compiler="g++", flags=(), output="program"):
    run(
        compiler,
        "-std=c++17",
        *flags,
        *INCLUDES,
        "-I.",
        *arguments,
        *runtime(compiler, *flags),
        "-o",
        output,
        cwd=folder,
    )
    return folder / output


def link_probe(folder, name, *arguments, **options):
    """probe.cc, over the map that `kernel-embed embed --name NAME` wrote in `folder`."""
    defines = [f'-DHEADER="{name}.h"', f"-DMAP={name}"]
    return link(
        folder, *defines, ROOT / "tests/support/probe.cc", f"{name}.cc", *arguments, **options
    )


def link_c(folder, source, *arguments):
    """A program in strict C99. Only the runtime and the accessor are C++."""
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic-errors", *INCLUDES, "-I."]
    run("gcc", *flags, "-c", source, "-o", "in_c.o", cwd=folder)
    return link(folder, "in_c.o", *arguments, output="in_c")
