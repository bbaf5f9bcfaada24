"""Build time, lookup, start-up and scale, with the command and g++ alone."""

import json
import os
import shutil
import statistics
import time

import baselines
from harness import COMMAND, CXX, HERE, RUNTIME, Cost, Row, measure, medians, run


def embed_command(folder, work, *flags):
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
    embed = embed_command(corpus.folder, work, "--include=*.co", corpus.folder)
    run(embed)
    bare, ours = medians(31, _fresh(work, ["gcc", "-c", "bare.S"]), _fresh(work, embed))
    yield Row("Files to object", f"bare `.incbin`: {bare}", str(ours), bare.seconds / ours.seconds)


def against_hex(corpus, work):
    start = time.perf_counter()
    (work / "hex.h").write_text(baselines.hex_header(corpus.subset))
    printing = time.perf_counter() - start

    def compile_with(header):
        return [*CXX, f'-DHEADER="{header}"', "-I.", "-c", HERE / "aiter_user.cc"]

    hex_cost = measure(compile_with("hex.h"), cwd=work)
    hex_cost = Cost(hex_cost.seconds + printing, hex_cost.megabytes)
    embed = embed_command(corpus.folder, work, *corpus.subset.values())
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


def link(work, source, *more):
    program = work / source.stem
    flags = [f"-I{RUNTIME}", f"-I{work}", "-o", program]
    run([*CXX, *flags, source, "ours.cc", "ours.o", *more], work)
    return program


def lookup(corpus, work):
    (work / "bare.S").write_text(baselines.incbin_assembly(corpus.files.values()))
    (work / "baseline.h").write_text(baselines.incbin_map_header(corpus.files))
    run(embed_command(corpus.folder, work, "--include=*.co", corpus.folder))
    program = link(work, HERE / "lookup.cc", "bare.S")
    runs = [json.loads(run([program])) for _ in range(9)]
    result = {name: statistics.median(each[name] for each in runs) for name in runs[0]}
    theirs = result["unordered_map_ns"]
    for name, ours in (("shuffled keys", result["find_ns"]), ("then `data()`", result["data_ns"])):
        reference = f"`unordered_map`: {theirs:.0f} ns"
        yield Row(f"`find`, {name}", reference, f"{ours:.0f} ns", theirs / ours)
    relocations = run(["readelf", "-r", program]).count("R_")
    own = run(["readelf", "-r", link(work, HERE / "idle.cc")]).count("R_")
    yield Row(
        "Start-up",
        f"that map: {result['constructor_us'] / 1000:.2f} ms, {relocations:,} relocations",
        f"no constructor, {own} relocations in the whole program",
    )
    yield Row("The index", "", f"{(work / 'ours.index').stat().st_size / 1e6:.2f} MB")


def scale(corpus, work):
    def links(name, targets):
        for key, path in targets:
            (work / name / key).parent.mkdir(parents=True, exist_ok=True)
            (work / name / key).symlink_to(path)
        return work / name

    def copies(count):
        pairs = (
            (f"copy{n}/{key}", path) for n in range(count) for key, path in corpus.files.items()
        )
        return links(f"copies{count}", pairs)

    smallest = shutil.copy(min(corpus.files.values(), key=os.path.getsize), work / "tiny.co")
    kernel = json.loads(run([*COMMAND, "inspect", "--json", smallest]))["entries"][0]["kernels"][0]

    def tiny(count):
        names = (f"{'long_folder_' * 8}{n // 100}/{'long_name_' * 10}{n}.co" for n in range(count))
        return links(f"tiny{count}", ((name, smallest) for name in names))

    def described(count):
        folder = links(f"described{count}", ((f"{n}.co", smallest) for n in range(count)))
        for n in range(count):
            statement = {"name": kernel["name"], "key": f"{n}.co", "aliases": [f"k{n}"]}
            (folder / f"{n}.kernels.json").write_text(json.dumps({"kernels": [statement]}))
        return folder

    for title, small, folders, storages in (
        ("Ten times the corpus", "once", (copies(1), copies(10)), ("none", "zstd")),
        ("30,000 tiny files, 200-byte paths", "3,000", (tiny(3000), tiny(30000)), ("none", "zstd")),
        (
            "16,000 kernels, each with an info file",
            "1,600",
            (described(1600), described(16000)),
            ("none",),
        ),
    ):
        for storage in storages:
            commands = [embed_command(f, work, f"--compression={storage}", f) for f in folders]
            few, many = medians(3 if storage == "none" else 1, *(_fresh(work, c) for c in commands))
            yield Row(title + ", zstd" * (storage == "zstd"), f"{small}: {few}", str(many))
