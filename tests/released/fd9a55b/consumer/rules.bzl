"""A user's own rules, which read the new fields of the providers and give both kinds of toolchain."""

load("@rules_kernel_embed//rules:providers.bzl", "KernelMapInfo", "MapInfo", "kernel_map_aspect")
load("@rules_kernel_embed//rules:toolchain.bzl", "AmdgpuToolchainInfo", "KernelEmbedToolchainInfo")
load("@rules_kernel_embed//rules:workspace.bzl", "kernel_embed_setup")

# Only a WORKSPACE file can call the second, so these are held by name.
EXPORTED = [MapInfo, kernel_embed_setup]

def _folder_impl(ctx):
    out = ctx.actions.declare_directory(ctx.label.name)
    ctx.actions.run_shell(
        command = 'cp "${@:2}" "$1"',
        arguments = [out.path, ctx.actions.args().add_all(ctx.files.srcs)],
        inputs = ctx.files.srcs,
        outputs = [out],
    )
    return [DefaultInfo(files = depset([out]))]

folder = rule(implementation = _folder_impl, attrs = {"srcs": attr.label_list(allow_files = True)})

def _report_impl(ctx):
    infos = [dep[KernelMapInfo] for dep in ctx.attr.deps]
    facts = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(facts, json.encode({
        "maps": {
            map.label.name: {
                "groups": {group: file.basename for group, file in map.sidecar_groups},
                "header": map.header.basename,
                "prefix": map.prefix,
                "strip_prefix": map.strip_prefix,
            }
            for info in infos
            for map in info.maps.to_list()
        },
        "sidecars_are_directories": [file.is_directory for info in infos for file in info.sidecars.to_list()],
    }))
    return [DefaultInfo(files = depset([facts]))]

report = rule(implementation = _report_impl, attrs = {"deps": attr.label_list(aspects = [kernel_map_aspect])})

def _renamed_program_impl(ctx):
    out = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = out, target_file = ctx.executable.program, is_executable = True)
    return [DefaultInfo(executable = out, runfiles = ctx.attr.program[DefaultInfo].default_runfiles)]

renamed_program = rule(
    implementation = _renamed_program_impl,
    attrs = {"program": attr.label(executable = True, cfg = "target")},
    executable = True,
)

def _own_generator_impl(ctx):
    return [platform_common.ToolchainInfo(kernel_embed = KernelEmbedToolchainInfo(
        executable = ctx.attr.python,
        arguments = ["-I", "-B", "-Xown_generator", ctx.file._main],
        tools = [ctx.file._main, ctx.attr._sources[DefaultInfo].files],
        zstd_helper = ctx.attr.zstd_helper[DefaultInfo].files_to_run,
    ))]

own_generator = rule(
    implementation = _own_generator_impl,
    attrs = {
        "python": attr.string(),
        "zstd_helper": attr.label(executable = True, cfg = "exec"),
        "_main": attr.label(default = "@rules_kernel_embed//tools:action_main.py", allow_single_file = True),
        "_sources": attr.label(default = "@rules_kernel_embed//tools:generator_sources"),
    },
)

def _own_compiler_impl(ctx):
    return [platform_common.ToolchainInfo(amdgpu = AmdgpuToolchainInfo(
        clang = ctx.file.clang,
        copts = ["-nogpulib", "-UDEPTH", "-DDEPTH=6"],
        tools = [ctx.file.clang],
        version = "22",
    ))]

own_compiler = rule(implementation = _own_compiler_impl, attrs = {"clang": attr.label(allow_single_file = True)})

_FLAG = "//command_line_option:extra_toolchains"

def _toolchains_impl(settings, attr):
    return {_FLAG: (settings[_FLAG] or []) + attr.extra_toolchains}

_toolchains = transition(implementation = _toolchains_impl, inputs = [_FLAG], outputs = [_FLAG])

with_toolchains = rule(
    doc = "Like folder, but builds its files with more toolchains.",
    implementation = _folder_impl,
    attrs = {"extra_toolchains": attr.string_list(), "srcs": attr.label_list(cfg = _toolchains)},
)
