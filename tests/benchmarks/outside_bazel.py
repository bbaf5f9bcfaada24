"""Build time, lookup, start-up and compression, with the command and g++ alone."""

import json
import os
import shutil
import statistics
import time

import baselines
import zstandard
from harness import COMMAND, CXX, HERE, RUNTIME, Cost, Row, measure, medians, run


def _embed(folder, work, *flags):
    return [
        *COMMAND,
        "embed",
        "--name=ours",
        f"--output-dir={work}",
        f"--root={folder.parent}",
        *flags,
    ]


def _fresh(work, *commands):
    def contender():
        for output in {*work.glob("*.o"), *work.glob("ours.*")}:
            output.unlink()
        return measure(*commands, cwd=work)

    return contender


def to_object(corpus, work):
    (work / "bare.S").write_text(baselines.incbin_assembly(corpus.files.values()))
    embed = _embed(corpus.folder, work, "--include=*.co", corpus.folder)
    run(embed)
    bare, ours = medians(9, _fresh(work, ["gcc", "-c", "bare.S"]), _fresh(work, embed))
    yield Row("Files to object", f"bare `.incbin`: {bare}", str(ours), bare.seconds / ours.seconds)


def against_hex(corpus, work):
    start = time.perf_counter()
    (work / "hex.h").write_text(baselines.hex_header(corpus.subset))
    printing = time.perf_counter() - start

    def compile_with(header):
        return [*CXX, f'-DHEADER="{header}"', "-I.", "-c", HERE / "aiter_user.cc"]

    hex_cost = measure(compile_with("hex.h"), cwd=work)
    hex_cost = Cost(hex_cost.seconds + printing, hex_cost.megabytes)
    embed = _embed(corpus.folder, work, *corpus.subset.values())
    aiter = [
        *COMMAND,
        "aiter",
        "--hsa-dir",
        corpus.folder,
        "--output=ours.h",
        "--subdirs",
        *corpus.subdirs,
    ]
    run(aiter, work)
    ours, drop_in = medians(9, _fresh(work, embed), _fresh(work, aiter, compile_with("ours.h")))
    reference = f"hex arrays: {hex_cost}"
    yield Row("Subset: files to object", reference, str(ours), hex_cost.seconds / ours.seconds)
    ratio = hex_cost.seconds / drop_in.seconds
    yield Row("Subset: `kernel-embed aiter` and one compile", reference, str(drop_in), ratio)


def _link(work, source, *more):
    program = work / source.removesuffix(".cc")
    flags = [f"-I{RUNTIME}", f"-I{work}", "-o", program]
    run([*CXX, *flags, HERE / source, "ours.cc", "ours.o", *more], work)
    return program


def lookup(corpus, work):
    (work / "bare.S").write_text(baselines.incbin_assembly(corpus.files.values()))
    (work / "baseline.h").write_text(baselines.incbin_map_header(corpus.files))
    run(_embed(corpus.folder, work, "--include=*.co", corpus.folder))
    program = _link(work, "lookup.cc", "bare.S")
    runs = [json.loads(run([program])) for _ in range(9)]
    result = {name: statistics.median(each[name] for each in runs) for name in runs[0]}
    theirs = result["unordered_map_ns"]
    for name, ours in (("shuffled keys", result["find_ns"]), ("then `data()`", result["data_ns"])):
        reference = f"`unordered_map`: {theirs:.0f} ns"
        yield Row(f"`find`, {name}", reference, f"{ours:.0f} ns", theirs / ours)
    relocations = run(["readelf", "-r", program]).count("R_")
    own = run(["readelf", "-r", _link(work, "idle.cc")]).count("R_")
    yield Row(
        "Start-up",
        f"that map: {result['constructor_us'] / 1000:.2f} ms, {relocations:,} relocations",
        f"no constructor, {own} relocations in the whole program",
    )


def compression(corpus, work):
    embed = _embed(corpus.folder, work, "--include=*.co", "--compression=zstd", corpus.folder)
    cost = measure(embed)
    total = sum(path.stat().st_size for path in corpus.files.values())
    plain = zstandard.ZstdCompressor(level=3)
    theirs = total / sum(len(plain.compress(path.read_bytes())) for path in corpus.files.values())
    ours = total / (work / "ours.o").stat().st_size
    yield Row(
        "Size with zstd, index and dictionaries included",
        f"level 3 per kernel: {theirs:.1f} times smaller",
        f"{ours:.1f} times smaller; packed in {cost}",
        ours / theirs,
    )
    program = _link(work, "first_use.cc", RUNTIME / "lazy.cc", RUNTIME / "zstd.cc", "-lzstd")
    result = json.loads(run([program, corpus.folder.parent]))
    theirs, ours = result["plain_us"], result["ours_us"]
    yield Row(
        "First use of a compressed kernel, median",
        f"level 3 per kernel: {theirs:.0f} µs",
        f"{ours:.0f} µs; {result['worst_us'] / 1000:.1f} ms at worst",
        theirs / ours,
    )


def scale(corpus, work):
    def cost_of(folder):
        command = _embed(folder, work, folder)
        return medians(3, _fresh(work, command))[0]

    def copies(name, count):
        for number in range(count):
            for key, path in corpus.files.items():
                link = work / name / f"copy{number}" / key
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(path)
        return cost_of(work / name)

    def tiny(name, count):
        smallest = shutil.copy(min(corpus.files.values(), key=os.path.getsize), work / "tiny.co")
        for number in range(count):
            link = (
                work
                / name
                / f"{'long_folder_' * 8}{number // 100}"
                / f"{'long_name_' * 10}{number}.co"
            )
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(smallest)
        return cost_of(work / name)

    yield Row("Ten times the corpus", f"once: {copies('once', 1)}", str(copies("tenfold", 10)))
    yield Row(
        "30,000 tiny files, 200-byte paths", f"3,000: {tiny('few', 3000)}", str(tiny("many", 30000))
    )
