"""amdgpu_toolchain."""

load(":providers.bzl", "AmdgpuToolchainInfo")

visibility("//rules/...")

def _amdgpu_toolchain_impl(ctx):
    if bool(ctx.attr.clang) == bool(ctx.attr.clang_path):
        fail("%s: set one of `clang` and `clang_path`." % ctx.label)
    info = AmdgpuToolchainInfo(
        clang = ctx.executable.clang or ctx.attr.clang_path,
        tools = ([ctx.attr.clang[DefaultInfo].files_to_run] if ctx.attr.clang else []) + [depset(ctx.files.data)],
        copts = ctx.attr.copts,
        version = ctx.attr.version,
    )
    return [platform_common.ToolchainInfo(amdgpu = info)]

amdgpu_toolchain = rule(
    doc = "A compiler for `hsa_code_object`, for the toolchain type `//rules:amdgpu_toolchain_type`.",
    implementation = _amdgpu_toolchain_impl,
    attrs = {
        "clang": attr.label(doc = "Clang 17 or later, with `ld.lld` beside it.", executable = True, cfg = "exec", allow_files = True),
        "clang_path": attr.string(doc = "Or the absolute path of one that is installed."),
        "copts": attr.string_list(doc = "Options for every source, such as `--rocm-path=...` or `-nogpulib`."),
        "data": attr.label_list(doc = "What `clang` needs: the linker, headers and libraries.", allow_files = True, cfg = "exec"),
        "version": attr.string(doc = "With `clang_path`: text that changes with the compiler, so that caches tell them apart."),
    },
)
