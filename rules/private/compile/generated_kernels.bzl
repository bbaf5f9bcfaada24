"""generated_kernels."""

load("//rules/private/arch:archs.bzl", "wanted_archs")
load("//rules/private/arch:flags.bzl", "ARCHS_ATTR", "listed_devices")

visibility("//rules/...")

def _arguments(ctx, arch, folder):
    templates = [ctx.expand_location(text, ctx.attr.srcs).replace("{arch}", arch) for text in ctx.attr.args]

    # Filled in when the action runs, since only then is the folder's mapped path known.
    def fill(out):
        return [template.replace("{out}", out.path) for template in templates]

    return ctx.actions.args().add_all([folder], map_each = fill, allow_closure = True, expand_directories = False)

def _generated_kernels_impl(ctx):
    # $(execpath) becomes plain text, which Bazel cannot map.
    mappable = not [template for template in ctx.attr.args if "$(" in template]
    folders = []
    for arch in wanted_archs(ctx, listed_devices(ctx)):
        folder = ctx.actions.declare_directory("%s/%s" % (ctx.label.name, arch))
        ctx.actions.run(
            executable = ctx.executable.tool,
            arguments = [_arguments(ctx, arch, folder)],
            inputs = ctx.files.srcs,
            outputs = [folder],
            env = ctx.attr.env,
            use_default_shell_env = True,
            execution_requirements = {"supports-path-mapping": "1"} if mappable else {},
            mnemonic = "KernelGenerate",
            progress_message = "Generating %%{label} for %s" % arch,
            toolchain = None,
        )
        folders.append(folder)
    return [DefaultInfo(files = depset(folders))]

generated_kernels = rule(
    doc = """Runs a program once per wanted arch. The result goes in the `srcs` of a map.

What it writes is keyed `<name>/<arch>/<file>`, and the map's `include` picks the kernels among it. A
file there named `*.kernels.json` is an info file for its neighbours.""",
    implementation = _generated_kernels_impl,
    attrs = {
        "archs": attr.string_list(
            doc = "What to build for. The arch flag narrows it; `metal` and `vulkan` are always wanted.",
            mandatory = True,
            allow_empty = False,
        ),
        "args": attr.string_list(
            doc = "The tool's arguments. `{arch}`, `{out}` (the folder) and `$(execpath)` of `srcs` are filled in.",
            default = ["{arch}", "{out}"],
        ),
        "env": attr.string_dict(doc = "Environment variables for the tool."),
        "srcs": attr.label_list(doc = "Files that the tool reads.", allow_files = True),
        "tool": attr.label(doc = "Any executable target.", mandatory = True, executable = True, cfg = "exec", allow_files = True),
    } | ARCHS_ATTR,
)
