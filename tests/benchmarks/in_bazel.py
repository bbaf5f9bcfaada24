"""Clean and incremental builds of a consumer module, on a warm Bazel server."""

import json
import shutil
import subprocess
import sys

import baselines
from consumer import WITHOUT_WORKERS, Consumer
from harness import HERE, Row, measure, medians

_BUILD = """
load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("@rules_kernel_embed//rules:defs.bzl", "embedded_hsa_library")

ALL = glob(["{folder}/**/*.co"])

embedded_hsa_library(name = "whole", srcs = ALL, aiter = True)
embedded_hsa_library(name = "zstd", srcs = ALL, aiter = True, compression = "zstd")
embedded_hsa_library(name = "smallest", srcs = ALL, compression = "zstd", compression_level = 22)
embedded_hsa_library(name = "sidecar", srcs = ALL, aiter = True, storage = "sidecar")
embedded_hsa_library(name = "folder", srcs = ["{folder}"], include = ["*.co"], aiter = True)
embedded_hsa_library(name = "subset", srcs = glob({subset}), aiter = True)
genrule(name = "print", srcs = glob({subset}), outs = ["hex.h"], tools = ["baselines.py"],
        cmd = "{python} $(execpath baselines.py) $(SRCS) > $@")
cc_library(name = "hex", hdrs = ["hex.h"])
cc_library(name = "bare", srcs = ["bare.S"], hdrs = ["bare.h"], additional_compiler_inputs = ALL)

[
    cc_binary(
        name = name + "_app",
        srcs = ["aiter_user.cc"],
        local_defines = ["HEADER='\\"%s.h\\"'" % name],
        deps = [name],
    )
    for name in ("whole", "zstd", "sidecar", "folder", "subset", "hex", "bare")
]
"""


class CorpusModule(Consumer):
    """The corpus as a map of each storage, as hex arrays and as a bare .incbin."""

    def __init__(self, corpus, path):
        subset = json.dumps([f"{corpus.folder.name}/{subdir}/*.co" for subdir in corpus.subdirs])
        build = _BUILD.format(folder=corpus.folder.name, subset=subset, python=sys.executable)
        # Bare .incbin has no index, so its program makes do with a map of one entry.
        first = dict([*corpus.files.items()][:1])
        files = {
            **corpus.files,
            "BUILD.bazel": build,
            "bare.S": baselines.incbin_assembly(corpus.files),
            "bare.h": baselines.incbin_map_header(first),
            "aiter_user.cc": HERE / "aiter_user.cc",
            "baselines.py": HERE / "baselines.py",
        }
        super().__init__(path, files)

    def peak_action_megabytes(self, name):
        """Bazel does not report it, so each action that made the library is run again by hand."""
        self.bazel("clean")
        spawns = self.spawns(f"{name}_app", "--materialize_param_files", WITHOUT_WORKERS)
        root = self.bazel("info", "execution_root").strip()
        self.bazel("shutdown")
        commands = [s["commandArgs"] for s in spawns if s["mnemonic"].startswith("Kernel")]
        return measure(*commands, cwd=root).megabytes

    def cached_bytes(self, name):
        """What the map's own actions would put in a remote cache, when its program is built."""
        self.bazel("clean")
        sizes = {
            output["digest"]["hash"]: int(output["digest"].get("sizeBytes", 0))
            for spawn in self.spawns(f"{name}_app")
            if spawn["targetLabel"].partition(".")[0] == f"//:{name}"
            for output in spawn["actualOutputs"]
        }
        return sum(sizes.values())

    def rebuild(self, name, change):
        """The share of the packed bytes that a change redoes, the time, and any user code compiled."""
        self.bazel("build", f"{name}_app")
        outputs = self.path / "bazel-bin"

        def times(*patterns):
            return {path: path.stat().st_mtime_ns for p in patterns for path in outputs.glob(p)}

        # A zstd map's object holds a copy of its shards.
        shards = [f"{name}.pack/*.{'shard' if name == 'zstd' else 'o'}", f"{name}.pack/*.kpack"]
        before, user_before = times(*shards), times(f"_objs/{name}_app/*.o")
        change()
        seconds = self.timed(f"{name}_app").seconds
        after = times(*shards)
        redone = sum(path.stat().st_size for path in after if after[path] != before.get(path))
        share = redone / sum(path.stat().st_size for path in after)
        return share, seconds, times(f"_objs/{name}_app/*.o") != user_before


def clean_builds(corpus, work):
    with CorpusModule(corpus, work) as workspace:
        contenders = [
            lambda: workspace.clean_build("bare_app"),
            lambda: workspace.clean_build("whole_app"),
            lambda: workspace.clean_build("whole_app", WITHOUT_WORKERS),
        ]
        medians(5, *contenders)  # Warms the JVM.
        bare, ours, without_workers = medians(15, *contenders)
        workspace.bazel("build", "whole_app")
        kernels = b"".join(path.read_bytes() for path in corpus.files.values())
        if subprocess.check_output([work / "bazel-bin/whole_app", *corpus.files]) != kernels:
            sys.exit("The program does not read every kernel back unchanged.")
        reference = f"`cc_library` of bare `.incbin`: {bare.seconds:.2f} s"
        for words, cost in (("", ours), (", without workers", without_workers)):
            ratio = bare.seconds / cost.seconds
            yield Row(f"Clean Bazel build{words}", reference, f"{cost.seconds:.2f} s", ratio)
        cached = workspace.cached_bytes("whole")
        yield Row(
            "Bytes that the map's actions put in the cache",
            f"the kernels: {len(kernels) / 1e6:.1f} MB",
            f"{cached / 1e6:.1f} MB, or {cached / len(kernels):.2f} times as many",
        )


def against_hex_in_bazel(corpus, work):
    with CorpusModule(corpus, work) as workspace:

        def subset_builds():
            return medians(3, lambda: workspace.clean_build("subset_app"))[0]

        medians(3, subset_builds)  # Warms the JVM.
        hex_cost, subset = medians(3, lambda: workspace.clean_build("hex_app"), subset_builds)
        yield Row(
            "Subset: clean Bazel build",
            f"hex arrays: {hex_cost.seconds:.1f} s",
            f"{subset.seconds:.2f} s; largest action {workspace.peak_action_megabytes('subset'):.0f} MB",
            hex_cost.seconds / subset.seconds,
        )


def rebuilds(corpus, work):
    with CorpusModule(corpus, work) as workspace:
        paths = [work / key for key in corpus.files]

        def changes(kernel):
            extra = kernel.with_stem(kernel.stem + "_more")
            yield lambda: kernel.write_bytes(kernel.read_bytes() + b"\0")
            yield lambda: shutil.copyfile(kernel, extra)
            yield extra.unlink

        cases = {
            "whole": "",
            "sidecar": ", side-car",
            "zstd": ", zstd",
            "folder": ", one directory in `srcs`",
        }
        for name, words in cases.items():
            if name == "folder":
                # Bazel 7 looks into a source directory only when its server is told to.
                workspace.bazel("shutdown")
                (work / ".bazelrc").write_text(
                    "startup --host_jvm_args=-DBAZEL_TRACK_SOURCE_DIRECTORIES=1"
                )
            # Compressed shards differ in size, so several are tried.
            kernels = paths[:: len(paths) // 5 + 1] if name == "zstd" else [paths[len(paths) // 3]]
            results = [workspace.rebuild(name, c) for kernel in kernels for c in changes(kernel)]
            shares, seconds, recompiled = zip(*results)
            yield Row(
                f"One kernel changed, added or removed{words}",
                "hex arrays redo everything",
                f"at most {max(shares):.1%} of the bytes repacked, in {max(seconds):.1f} s; "
                + ("user code recompiled" if any(recompiled) else "no user code recompiled"),
            )
