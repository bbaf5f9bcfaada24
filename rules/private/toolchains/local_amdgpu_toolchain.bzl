"""The local_amdgpu_toolchain repository rule, and the module extension that wraps it."""

visibility("//rules/...")

_BUILD = """\
load({constraints_bzl}, "HOST_CONSTRAINTS")
load({toolchain_bzl}, "amdgpu_toolchain")

amdgpu_toolchain(name = "compiler", clang_path = {clang}, copts = {copts}, version = {version})

toolchain(
    name = "toolchain",
    exec_compatible_with = HOST_CONSTRAINTS,
    toolchain = ":compiler",
    toolchain_type = {toolchain_type},
)
"""

_ATTRS = {
    "clang": attr.string(doc = "The name or path of the compiler to use instead of searching for one. If this is empty, the environment variable `KERNEL_EMBED_CLANG` has the same effect."),
}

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
        # A missing compiler should fail only the builds that need one, and hsa_code_object reports it there.
        rctx.file("BUILD.bazel", "# No clang with the AMDGPU target was found.\n")
        return
    rctx.watch(clang)

    # Without ROCm there are no HIP headers or device libraries, but kernels that do not use them still compile.
    has_rocm = rocm.get_child("amdgcn", "bitcode").exists
    rctx.file("BUILD.bazel", _BUILD.format(
        constraints_bzl = repr(str(Label("@platforms//host:constraints.bzl"))),
        toolchain_bzl = repr(str(Label("//rules:toolchain.bzl"))),
        toolchain_type = repr(str(Label("//rules:amdgpu_toolchain_type"))),
        clang = repr(str(clang)),
        copts = repr(["--rocm-path=%s" % rocm] if has_rocm else ["-nogpuinc", "-nogpulib"]),
        version = repr(rctx.execute([clang, "--version"]).stdout.partition("\n")[0]),
    ))

local_amdgpu_toolchain = repository_rule(
    doc = """Finds a compiler for `hsa_code_object` on this machine. To use it, register the toolchain `@<name>//:all`.

The rule looks in `$ROCM_PATH` (by default `/opt/rocm`), and then for the newest `clang-N` or `clang` on
`PATH`. The toolchain applies only to execution platforms that have this machine's OS and CPU.""",
    implementation = _local_amdgpu_toolchain_impl,
    attrs = _ATTRS,
    configure = True,
    local = True,
)

def _amdgpu_impl(mctx):
    tags = [tag for module in mctx.modules if module.is_root for tag in module.tags.local]
    if len(tags) > 1:
        fail("MODULE.bazel has %d calls of amdgpu.local(). Keep only one." % len(tags))
    local_amdgpu_toolchain(name = "local_amdgpu", clang = tags[0].clang if tags else "")
    return mctx.extension_metadata(reproducible = True)

amdgpu = module_extension(
    doc = "A module extension that declares the repository `@local_amdgpu` with `local_amdgpu_toolchain`. docs/guides/compiling.md shows how to register its toolchain.",
    implementation = _amdgpu_impl,
    tag_classes = {"local": tag_class(doc = "Configures `@local_amdgpu`. This tag is optional, and it is ignored outside the root module.", attrs = _ATTRS)},
)
