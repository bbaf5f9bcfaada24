"""Rules that build a target for a given arch list."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//rules/private:aspect.bzl", "kernel_map_aspect")
load("//rules/private:providers.bzl", "KernelMapInfo")
load(":archs.bzl", "parse_devices")

visibility("//rules/...")

_FLAG = str(Label("//rules:archs"))

def _set_archs(_settings, attr):
    parse_devices(attr.archs, "%s: archs" % attr.name)
    return {_FLAG: attr.archs}

_archs_transition = transition(implementation = _set_archs, inputs = [], outputs = [_FLAG])

_ATTRS = {
    "archs": attr.string_list(
        doc = "The devices to build `target` for, in the syntax of the arch flag (`//rules:archs`). This list replaces the flag's value.",
        mandatory = True,
    ),
    "target": attr.label(doc = "The target to build for those devices.", cfg = _archs_transition, aspects = [kernel_map_aspect], mandatory = True),
}

def _link(ctx, file, name):
    """Declares a symlink to `file` under this target's name, because the real output is in a folder named after a hash."""
    declare = ctx.actions.declare_directory if file.is_directory else ctx.actions.declare_file
    link = declare("%s/%s" % (ctx.label.name, name))
    ctx.actions.symlink(output = link, target_file = file)
    return link

def _forwarded(target, *providers):
    return [target[provider] for provider in providers if provider in target]

def _with_archs_impl(ctx):
    (target,) = ctx.attr.target
    files = target[DefaultInfo].files.to_list()
    clash = len({file.basename: None for file in files}) < len(files)
    links = [_link(ctx, f, f.short_path.removeprefix("../") if clash else f.basename) for f in files]
    default = DefaultInfo(files = depset(links), runfiles = target[DefaultInfo].default_runfiles)
    return [default] + _forwarded(target, CcInfo, KernelMapInfo, OutputGroupInfo)

with_archs = rule(
    doc = """Builds any target for the given devices, and puts its output files in the folder `<name>/`.

The rule forwards the target's runfiles, output groups, C++ library and maps. A binary can link a map for only
one list of archs: the link fails if the binary depends on two builds of the same map.""",
    implementation = _with_archs_impl,
    attrs = _ATTRS,
)

def _with_archs_binary_impl(ctx):
    (target,) = ctx.attr.target
    program = target[DefaultInfo].files_to_run.executable
    if not program:
        fail("%s: %s is not executable. Use with_archs instead of with_archs_binary." % (ctx.label, target.label))
    link = _link(ctx, program, program.basename)
    return [DefaultInfo(executable = link, runfiles = target[DefaultInfo].default_runfiles)] + _forwarded(target, RunEnvironmentInfo, KernelMapInfo, OutputGroupInfo)

with_archs_binary = rule(
    doc = "Like `with_archs`, but for an executable target. You can start the result with `bazel run`.",
    implementation = _with_archs_binary_impl,
    attrs = _ATTRS,
    executable = True,
)
