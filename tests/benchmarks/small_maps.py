"""A clean Bazel build of many maps of a few kernels each, which is how XLA and IREE embed."""

import itertools
import os
import subprocess
import sys

import baselines
from consumer import WITHOUT_WORKERS, Consumer
from harness import Row, medians

_MAPS, _KERNELS_EACH = 100, 3
_BUILD = """
load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("@rules_kernel_embed//rules:defs.bzl", "kernel_map")

KERNELS = {name: glob([name + "/*.co"]) for name in %r}

[
    (
        kernel_map(name = "ours_" + name, srcs = kernels),
        cc_library(name = "bare_" + name, srcs = [name + ".S"], additional_compiler_inputs = kernels),
        genrule(name = "print_" + name, srcs = kernels, outs = [name + ".c"],
                cmd = "for file in $(SRCS); do xxd -i $$file; done > $@"),
        cc_library(name = "xxd_" + name, srcs = [name + ".c"]),
    )
    for name, kernels in KERNELS.items()
]

[
    cc_binary(name = way, srcs = [way + ".cc"], deps = [way + "_" + name for name in KERNELS])
    for way in ("ours", "bare", "xxd")
]
"""


def _program(head, statements):
    """Each program writes out every kernel."""
    return "\n".join(["#include <cstdio>", *head, "int main() {", *statements, "}", ""])


def _files(kernels):
    names = [f"m{number}" for number in range(_MAPS)]
    keys = {name: [f"{name}/k{number}.co" for number in range(_KERNELS_EACH)] for name in names}
    paths = dict(zip(itertools.chain(*keys.values()), kernels))
    # As xxd names them.
    symbols = {key: key.replace("/", "_").replace(".", "_") for key in paths}
    by_symbol = _program(
        [f'extern "C" const unsigned char {symbol}[];' for symbol in symbols.values()],
        [f"std::fwrite({symbols[k]}, 1, {p.stat().st_size}, stdout);" for k, p in paths.items()],
    )
    write = "void write(const kernel_embed::Map& map) { for (auto blob : map) std::fwrite(blob.data(), 1, blob.size(), stdout); }"
    by_map = _program(
        [*(f'#include "ours_{name}.h"' for name in names), write],
        [f"write(ours_{name}::kernels());" for name in names],
    )
    assembly = {
        f"{name}.S": baselines.incbin_assembly(keys[name], map(symbols.get, keys[name]))
        for name in names
    }
    programs = {"ours.cc": by_map, "bare.cc": by_symbol, "xxd.cc": by_symbol}
    return {**paths, **assembly, **programs, "BUILD.bazel": _BUILD % names}


def small_maps(corpus, work):
    smallest = itertools.cycle(sorted(corpus.files.values(), key=os.path.getsize))
    kernels = list(itertools.islice(smallest, _MAPS * _KERNELS_EACH))
    expected = b"".join(path.read_bytes() for path in kernels)
    with Consumer(work, _files(kernels)) as module:

        def build(way, *flags):
            cost = module.clean_build(way, *flags)
            if subprocess.check_output([work / "bazel-bin" / way]) != expected:
                sys.exit(f"The program '{way}' does not read every kernel back unchanged.")
            return cost

        contenders = [lambda: build("bare"), lambda: build("ours")]
        medians(3, *contenders)  # Warms the JVM.
        bare, ours, without_workers, xxd = medians(
            5, *contenders, lambda: build("ours", WITHOUT_WORKERS), lambda: build("xxd")
        )
    reference = f"bare `.incbin`: {bare.seconds:.2f} s; `xxd -i`: {xxd.seconds:.1f} s"
    for words, cost in (("", ours), (", without workers", without_workers)):
        measure = f"Clean Bazel build of {_MAPS} small maps{words}"
        yield Row(measure, reference, f"{cost.seconds:.2f} s", bare.seconds / cost.seconds)
