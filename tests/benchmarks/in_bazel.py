"""Clean and incremental builds of a consumer module, on a warm Bazel server."""

import contextlib
import json
import shutil
import sys
import time

import baselines
from harness import HERE, ROOT, Cost, Row, measure, medians, run

_MODULE = """
bazel_dep(name = "rules_cc", version = "0.2.14")
bazel_dep(name = "rules_kernel_embed", version = "0.1.0")
local_path_override(module_name = "rules_kernel_embed", path = {root})
"""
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


class _Workspace:
    def __init__(self, corpus, path):
        self.path = path
        self.folder = path / corpus.folder.name
        for key, source in corpus.files.items():
            (path / key).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, path / key)
        subset = json.dumps([f"{corpus.folder.name}/{subdir}/*.co" for subdir in corpus.subdirs])
        (path / "MODULE.bazel").write_text(_MODULE.format(root=json.dumps(str(ROOT))))
        (path / "BUILD.bazel").write_text(
            _BUILD.format(folder=corpus.folder.name, subset=subset, python=sys.executable)
        )
        (path / "bare.S").write_text(baselines.incbin_assembly(corpus.files))
        # Bare .incbin has no index, so its program makes do with a map of one entry.
        (path / "bare.h").write_text(baselines.incbin_map_header(dict([*corpus.files.items()][:1])))
        shutil.copy(HERE / "aiter_user.cc", path)
        shutil.copy(HERE / "baselines.py", path)
        shutil.copy(ROOT / ".bazelversion", path)

    def bazel(self, *arguments):
        return run([ROOT / "tools/bazelw", *arguments], self.path)

    def timed(self, target, *flags):
        start = time.perf_counter()
        self.bazel("build", target, *flags)
        return Cost(time.perf_counter() - start, 0)

    def clean_build(self, target):
        self.bazel("clean")
        return self.timed(target)

    def peak_action_megabytes(self, name):
        """Bazel does not report it, so each action that made the library is run again by hand."""
        self.bazel("clean")
        self.bazel("build", f"{name}_app", "--materialize_param_files")
        query = f'mnemonic("KernelPack|KernelIndex|CppCompile", //:{name}.pack)'
        actions = json.loads(
            self.bazel("aquery", query, "--output=jsonproto", "--noinclude_param_files")
        )
        root = self.bazel("info", "execution_root").strip()
        commands = []
        for number, action in enumerate(actions["actions"]):
            arguments = action["arguments"]
            if action["mnemonic"] != "CppCompile":
                start = next(i for i, word in enumerate(arguments) if "=" in word)
                params = self.path / f"{number}.params"
                params.write_text("\n".join(arguments[start:]))
                arguments = [*arguments[:start], params]
            commands.append(arguments)
        self.bazel("shutdown")
        return measure(*commands, cwd=root).megabytes

    def rebuild(self, name, change):
        """The share of the packed bytes that a change redoes, the time, and any user code compiled."""
        self.bazel("build", f"{name}_app")
        outputs = self.path / "bazel-bin"

        def times(pattern):
            return {path: path.stat().st_mtime_ns for path in outputs.glob(pattern)}

        patterns = (f"{name}.pack/*.shard", f"{name}.pack/*.kpack")
        before = {k: v for pattern in patterns for k, v in times(pattern).items()}
        user_before = times(f"_objs/{name}_app/*.o")
        change()
        seconds = self.timed(f"{name}_app").seconds
        after = {k: v for pattern in patterns for k, v in times(pattern).items()}
        redone = sum(path.stat().st_size for path in after if after[path] != before.get(path))
        share = redone / sum(path.stat().st_size for path in after)
        return share, seconds, times(f"_objs/{name}_app/*.o") != user_before


@contextlib.contextmanager
def workspace_of(corpus, work):
    workspace = _Workspace(corpus, work)
    try:
        yield workspace
    finally:
        workspace.bazel("clean", "--expunge")


def clean_builds(corpus, work):
    with workspace_of(corpus, work) as workspace:

        def builds(repeats, *names):
            return medians(repeats, *(lambda n=n: workspace.clean_build(f"{n}_app") for n in names))

        builds(3, "bare", "whole", "subset")  # Warms the JVM.
        bare, whole = builds(5, "bare", "whole")
        yield Row(
            "Clean Bazel build",
            f"`cc_library` of bare `.incbin`: {bare.seconds:.2f} s",
            f"{whole.seconds:.2f} s",
            bare.seconds / whole.seconds,
        )
        hex_cost, subset = medians(
            3, lambda: workspace.clean_build("hex_app"), lambda: builds(3, "subset")[0]
        )
        yield Row(
            "Subset: clean Bazel build",
            f"hex arrays: {hex_cost.seconds:.1f} s",
            f"{subset.seconds:.2f} s; largest action {workspace.peak_action_megabytes('subset'):.0f} MB",
            hex_cost.seconds / subset.seconds,
        )


def rebuilds(corpus, work):
    with workspace_of(corpus, work) as workspace:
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
