"""Size, packing time and first use, against LZMA over solid blocks."""

import functools
import json

import baselines
import in_bazel
from harness import HERE, RUNTIME, Row, measure, run
from outside_bazel import embed_command, link

_lzma_blocks = functools.cache(baselines.LzmaBlocks)


def _smaller(blocks, size):
    return f"{blocks.total / size:.1f} times smaller"


def _compress(folder, pattern, work, *flags):
    """Its cost, and the bytes of the kernels and of the index."""
    cost = measure(
        embed_command(folder, work, f"--include={pattern}", "--compression=zstd", *flags, folder)
    )
    stored = sum(path.stat().st_size for path in [work / "ours.o", *work.glob("*.kpack")])
    index = (work / "ours.index").stat().st_size
    return cost, stored - index, index


def _first_use(name, blocks, work):
    sources = [RUNTIME / "lazy.cc", RUNTIME / "zstd.cc", "-lzstd", "-Wl,--wrap=ZSTD_decompressDCtx"]
    ours, theirs = (
        json.loads(run([link(work, HERE / "first_use.cc", *sources)])),
        blocks.first_use_ms(),
    )
    yield Row(
        f"{name}First use, nothing yet decompressed",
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
    cost, kernels, index = _compress(corpus.folder, "*.co", work)
    reference = f"LZMA blocks: {_smaller(blocks, blocks.size)}"
    ours = f"{_smaller(blocks, kernels)}; {_smaller(blocks, kernels + index)} with the index, of {index / 1e6:.2f} MB"
    yield Row("zstd by the command: the kernels' bytes", reference, ours, blocks.size / kernels)
    reference = f"LZMA blocks, one core: {blocks.seconds:.1f} s"
    one_core = _compress(corpus.folder, "*.co", work, "--jobs=1")[0]
    ours = f"{one_core} on one core; {cost.seconds:.2f} s on all"
    yield Row("Packing with zstd", reference, ours, blocks.seconds / one_core.seconds)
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
            yield Row(
                f"zstd in Bazel, {words}: the kernels' bytes",
                f"LZMA blocks: {_smaller(blocks, blocks.size)}",
                f"{_smaller(blocks, kernels)}; {_smaller(blocks, kernels + index)} with the index"
                + (f"; built in {seconds:.0f} s" if name == "smallest" else ""),
                blocks.size / kernels,
            )


def cubins(corpus, work):
    if not corpus.cubins:
        return
    blocks = _lzma_blocks(tuple(sorted(corpus.cubins.rglob("*.cubin"))))
    cost, kernels, index = _compress(corpus.cubins, "*.cubin", work)
    yield Row(
        "Cubins: zstd by the command, the kernels' bytes",
        f"LZMA blocks: {_smaller(blocks, blocks.size)}, in {blocks.seconds:.0f} s",
        f"{_smaller(blocks, kernels)}; {_smaller(blocks, kernels + index)} with the index; in {cost}",
        blocks.size / kernels,
    )
    yield from _first_use("Cubins: ", blocks, work)
