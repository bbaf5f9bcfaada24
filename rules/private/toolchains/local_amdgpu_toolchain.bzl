"""local_amdgpu_toolchain."""

visibility("//rules/...")

_BUILD = """\
load({toolchain_bzl}, "amdgpu_toolchain")

amdgpu_toolchain(name = "compiler", clang_path = {clang}, copts = {copts}, version = {version})

toolchain(name = "toolchain", toolchain = ":compiler", toolchain_type = {toolchain_type})
"""

def _find(rctx, rocm):
    given = rctx.attr.clang or rctx.getenv("KERNEL_EMBED_CLANG")
    if given:
        return rctx.path(given) if "/" in given else rctx.which(given)
    names = ["clang-%d" % version for version in range(30, 16, -1)] + ["clang"]
    for clang in [rocm.get_child("llvm", "bin", "clang")] + [rctx.which(name) for name in names]:
        if clang and clang.exists and "amdgcn" in rctx.execute([clang, "-print-targets"]).stdout:
            return clang
    return None

def _local_amdgpu_toolchain_impl(rctx):
    rctx.getenv("PATH")
    rocm = rctx.path(rctx.getenv("ROCM_PATH") or "/opt/rocm")
    clang = _find(rctx, rocm)
    if not clang:
        # Only builds that compile may fail for this, and hsa_code_object tells them why.
        rctx.file("BUILD.bazel", "# No clang with the AMDGPU target was found.\n")
        return
    rctx.watch(clang)

    # Without ROCm there are no HIP headers or device libraries, but kernels that need none compile.
    has_rocm = rocm.get_child("amdgcn", "bitcode").exists
    rctx.file("BUILD.bazel", _BUILD.format(
        toolchain_bzl = repr(str(Label("//rules:toolchain.bzl"))),
        toolchain_type = repr(str(Label("//rules:amdgpu_toolchain_type"))),
        clang = repr(str(clang)),
        copts = repr(["--rocm-path=%s" % rocm] if has_rocm else ["-nogpuinc", "-nogpulib"]),
        version = repr(rctx.execute([clang, "--version"]).stdout.partition("\n")[0]),
    ))

local_amdgpu_toolchain = repository_rule(
    doc = """Finds a compiler for `hsa_code_object` on this machine. Register `@<name>//:all`.

It looks in `$ROCM_PATH` (by default `/opt/rocm`), and then for the newest `clang-N` or `clang` on `PATH`.""",
    implementation = _local_amdgpu_toolchain_impl,
    attrs = {
        "clang": attr.string(doc = "The compiler's name or path, to skip the search. `$KERNEL_EMBED_CLANG` does so too."),
    },
    configure = True,
    local = True,
)
