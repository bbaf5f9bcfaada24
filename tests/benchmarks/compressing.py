"""Size, packing time and first use, against LZMA over solid blocks."""

import functools
import json
import os

import baselines
import in_bazel
from harness import HERE, RUNTIME, Row, measure, medians, run
from outside_bazel import embed_command, link

_lzma_blocks = functools.cache(baselines.LzmaBlocks)


def _size_row(measure, blocks, size, index, more=""):
    """Our size counts the index, since LZMA's blocks have none."""
    return Row(
        measure,
        f"LZMA blocks: {blocks.size / 1e6:.2f} MB of {blocks.total / 1e6:.1f}",
        f"{size / 1e6:.2f} MB, of which {index / 1e6:.2f} is the index{more}",
        blocks.size / size,
    )


def _compress(folder, pattern, work, *flags):
    """Its cost, its whole size, and the size of its index."""
    cost = measure(
        embed_command(folder, work, f"--include={pattern}", "--compression=zstd", *flags, folder)
    )
    stored = sum(path.stat().st_size for path in [work / "ours.o", *work.glob("*.kpack")])
    return cost, stored, (work / "ours.index").stat().st_size


def _first_use(name, blocks, work):
    sources = [RUNTIME / "lazy.cc", RUNTIME / "zstd.cc", "-lzstd", "-Wl,--wrap=ZSTD_decompressDCtx"]
    ours, theirs = (
        json.loads(run([link(work, HERE / "first_use.cc", *sources)])),
        blocks.first_use_ms(),
    )
    yield Row(
        f"{name}First use of a compressed kernel",
        f"LZMA blocks: {theirs:.1f} ms",
        f"{ours['median_ms']:.2f} ms; at worst {ours['most_decompressed'] / 1e6:.1f} MB decompressed",
        theirs / ours["median_ms"],
    )
    yield Row(
        f"{name}Memory and work at run time",
        "",
        f"one kernel keeps at most {ours['one_keeps'] / 1e3:.0f} KB besides itself; all keep "
        f"{ours['all_keep']:.2f} and decompress {ours['all_decompress']:.2f} times their bytes, "
        f"in {ours['all_ms']:.0f} ms",
    )


def compression(corpus, work):
    blocks = _lzma_blocks(tuple(corpus.files.values()))
    _, size, index = _compress(corpus.folder, "*.co", work)
    yield _size_row("Size with zstd, by the command", blocks, size, index)
    reference = f"LZMA blocks, one core: {blocks.seconds:.1f} s"
    one_core = _compress(corpus.folder, "*.co", work, "--jobs=1")[0]
    ours = f"{one_core}"
    yield Row("Packing with zstd on one core", reference, ours, blocks.seconds / one_core.seconds)
    yield from _first_use("", blocks, work)
    sizes = []
    for flags in ([], ["--sidecar-per-arch"]):
        _compress(corpus.folder, "*.co", work / str(len(flags)), "--storage=sidecar", *flags)
        sizes.append(sum(path.stat().st_size for path in (work / str(len(flags))).glob("*.kpack")))
    yield Row(
        "Side-cars by arch, with zstd",
        f"one side-car: {sizes[0] / 1e6:.2f} MB",
        f"{sizes[1] / 1e6:.2f} MB in all",
    )


def compression_in_bazel(corpus, work):
    blocks = _lzma_blocks(tuple(corpus.files.values()))
    with in_bazel.CorpusModule(corpus, work) as workspace:
        for name, words in (("zstd", "default level"), ("smallest", "level 22")):
            seconds = workspace.timed(f"{name}.manifest").seconds
            kernels, index = (
                sum(path.stat().st_size for path in work.glob(f"bazel-bin/{name}.pack/*.{part}"))
                for part in ("shard", "index")
            )
            more = f"; built in {seconds:.0f} s" if name == "smallest" else ""
            yield _size_row(
                f"Size with zstd in Bazel, {words}", blocks, kernels + index, index, more
            )


def other_corpora(corpus, work):
    for name, folder in corpus.others:
        paths = sorted(path for path in folder.rglob("*") if path.suffix in (".cubin", ".spv"))
        blocks = _lzma_blocks(tuple(paths))
        cost, size, index = _compress(folder, f"*{paths[0].suffix}", work)
        more = f"; packed in {cost}, against {blocks.seconds:.0f} s"
        yield _size_row(f"{name}: size with zstd", blocks, size, index, more)
        yield from _first_use(f"{name}: ", blocks, work)


def cores(corpus, work):
    def packing(*flags):
        return lambda: _compress(corpus.folder, "*.co", work, *flags)[0]

    one, every = medians(5, packing("--jobs=1"), packing())
    count = len(os.sched_getaffinity(0))
    yield Row(
        f"Packing with zstd on {count} cores",
        f"one core: {one}",
        str(every),
        one.seconds / every.seconds,
    )
