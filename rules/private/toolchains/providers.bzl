"""What a toolchain of each type gives. docs/setup.md shows a rule that fills one."""

visibility("//rules/...")

def _kernel_embed_toolchain_info(*, executable, arguments = [], tools = [], zstd_helper = None, supports_workers = False):
    return {
        "arguments": arguments,
        "executable": executable,
        "supports_workers": supports_workers,
        "tools": tools,
        "zstd_helper": zstd_helper,
    }

KernelEmbedToolchainInfo, _new_kernel_embed_toolchain_info = provider(
    doc = """How to start the generator.

A toolchain of the type `//rules:toolchain_type` gives it as the field `kernel_embed` of its `ToolchainInfo`.
The generator is the Python program `//tools:action_main.py` with `//tools:generator_sources`, of the same
release as the rules. They start it with an empty environment, and add arguments of their own.""",
    fields = {
        "executable": "File, FilesToRunProvider or str: the program to start, or its absolute path.",
        "arguments": "list[File or str]: its first arguments. Optional.",
        "tools": "list[File, depset[File] or FilesToRunProvider]: all else that it needs. Optional.",
        "zstd_helper": "FilesToRunProvider: a program in place of `//tools:zstd_helper`, whose source states the protocol. " +
                       "It is built only for maps that ask for zstd. Optional.",
        "supports_workers": "bool: whether Bazel may keep it running as a persistent worker. For that, `executable` " +
                            "must leave standard input and output to the generator. By default, False.",
    },
    init = _kernel_embed_toolchain_info,
)

def _amdgpu_toolchain_info(*, clang, copts = [], tools = [], version = ""):
    return {"clang": clang, "copts": copts, "tools": tools, "version": version}

AmdgpuToolchainInfo, _new_amdgpu_toolchain_info = provider(
    doc = """The compiler of `hsa_code_object`.

A toolchain of the type `//rules:amdgpu_toolchain_type` gives it as the field `amdgpu` of its `ToolchainInfo`.""",
    fields = {
        "clang": "File or str: clang 17 or later with `ld.lld` beside it, or its absolute path.",
        "copts": "list[str]: options for every source. Optional.",
        "tools": "list[File, depset[File] or FilesToRunProvider]: `clang`, unless it is a path, and all that it needs. Optional.",
        "version": "str: for a path, text that changes with the compiler, so that caches tell them apart. Optional.",
    },
    init = _amdgpu_toolchain_info,
)
