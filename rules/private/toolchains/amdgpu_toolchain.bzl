"""The amdgpu_toolchain rule."""

load(":providers.bzl", "AmdgpuToolchainInfo")

visibility("//rules/...")

def _amdgpu_toolchain_impl(ctx):
    if bool(ctx.attr.clang) == bool(ctx.attr.clang_path):
        fail("%s: set exactly one of `clang` and `clang_path`." % ctx.label)
    info = AmdgpuToolchainInfo(
        clang = ctx.executable.clang or ctx.attr.clang_path,
        tools = ([ctx.attr.clang[DefaultInfo].files_to_run] if ctx.attr.clang else []) + [depset(ctx.files.data)],
        copts = ctx.attr.copts,
        version = ctx.attr.version,
    )
    return [platform_common.ToolchainInfo(amdgpu = info)]

amdgpu_toolchain = rule(
    doc = "Declares a compiler for `hsa_code_object`. Register it with the toolchain type `//rules:amdgpu_toolchain_type`.",
    implementation = _amdgpu_toolchain_impl,
    attrs = {
        "clang": attr.label(doc = "The compiler as a Bazel target: Clang 17 or later, with `ld.lld` in the same folder. Set either this attribute or `clang_path`.", executable = True, cfg = "exec", allow_files = True),
        "clang_path": attr.string(doc = "The absolute path of an installed Clang 17 or later. Set either this attribute or `clang`."),
        "copts": attr.string_list(doc = "Compiler options for every source file, such as `--rocm-path=...` or `-nogpulib`."),
        "data": attr.label_list(doc = "The files that `clang` needs when it runs: the linker, headers and libraries.", allow_files = True, cfg = "exec"),
        "version": attr.string(doc = "For use with `clang_path`: any text that changes when the installed compiler changes, so that Bazel's caches do not mix the outputs of different compilers."),
    },
)
