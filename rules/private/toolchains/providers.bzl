"""The providers that the two types of toolchain return. docs/guides/setup.md shows a rule that creates one."""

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
    doc = """Describes how to start the generator.

A toolchain of the type `//rules:toolchain_type` returns this provider in the field `kernel_embed` of its
`ToolchainInfo`. The generator is the Python program `//tools:action_main.py` together with
`//tools:generator_sources`, and it must be from the same release as the rules. The rules start it with an
empty environment, and append their own arguments.""",
    fields = {
        "executable": "File, FilesToRunProvider or str: the program to start, or its absolute path.",
        "arguments": "list[File or str]: the first arguments to pass to `executable`. Optional.",
        "tools": "list[File, depset[File] or FilesToRunProvider]: all other files that `executable` needs. Optional.",
        "zstd_helper": "FilesToRunProvider: a program to use instead of `//tools:zstd_helper`, whose source code describes the protocol. " +
                       "It is built only for maps that ask for zstd. Optional.",
        "supports_workers": "bool: whether Bazel may keep the generator running as a persistent worker. If so, `executable` " +
                            "must leave standard input and output to the generator. The default is False.",
    },
    init = _kernel_embed_toolchain_info,
)

def _amdgpu_toolchain_info(*, clang, copts = [], tools = [], version = ""):
    return {"clang": clang, "copts": copts, "tools": tools, "version": version}

AmdgpuToolchainInfo, _new_amdgpu_toolchain_info = provider(
    doc = """Describes the compiler that `hsa_code_object` uses.

A toolchain of the type `//rules:amdgpu_toolchain_type` returns this provider in the field `amdgpu` of its
`ToolchainInfo`.""",
    fields = {
        "clang": "File or str: the compiler, or its absolute path. It must be Clang 17 or later, with `ld.lld` in the same folder.",
        "copts": "list[str]: compiler options for every source file. Optional.",
        "tools": "list[File, depset[File] or FilesToRunProvider]: all the files that the compiler needs, including `clang` itself unless that is a path. Optional.",
        "version": "str: if `clang` is a path, any text that changes when the compiler changes, so that Bazel's caches do not mix the outputs of different compilers. Optional.",
    },
    init = _amdgpu_toolchain_info,
)
