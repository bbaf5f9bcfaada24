"""The generated_kernels rule."""

load("//rules/private/arch:archs.bzl", "wanted_archs")
load("//rules/private/arch:flags.bzl", "ARCHS_ATTR", "listed_devices")

visibility("//rules/...")

def _arguments(ctx, arch, folder):
    templates = [ctx.expand_location(text, ctx.attr.srcs).replace("{arch}", arch) for text in ctx.attr.args]

    # {out} is replaced when the action runs, because the folder's mapped path is not known until then.
    def fill(out):
        return [template.replace("{out}", out.path) for template in templates]

    return ctx.actions.args().add_all([folder], map_each = fill, allow_closure = True, expand_directories = False)

def _generated_kernels_impl(ctx):
    # $(execpath) expands to plain text, which Bazel's path mapping cannot rewrite.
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
    doc = """Runs a program that generates kernels, once for each arch that the arch flag wants. List this target in the `srcs` of a map.

Each file that the program writes gets the key `<name>/<arch>/<file>`. Use the map's `include` attribute to
pick the kernels among those files. An output named `*.kernels.json` is read as an info file for the files
next to it.""",
    implementation = _generated_kernels_impl,
    attrs = {
        "archs": attr.string_list(
            doc = "The archs to generate kernels for. Archs that the arch flag does not want are skipped, but `metal` and `vulkan` are always built.",
            mandatory = True,
            allow_empty = False,
        ),
        "args": attr.string_list(
            doc = "The arguments of `tool`. `{arch}` is replaced by the arch and `{out}` by the output folder. `$(execpath)` is expanded for the targets in `srcs`.",
            default = ["{arch}", "{out}"],
        ),
        "env": attr.string_dict(doc = "Environment variables for the tool."),
        "srcs": attr.label_list(doc = "Files that the tool reads.", allow_files = True),
        "tool": attr.label(doc = "The program to run, which can be any executable target.", mandatory = True, executable = True, cfg = "exec", allow_files = True),
    } | ARCHS_ATTR,
)
