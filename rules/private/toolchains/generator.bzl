"""The generator's toolchain, and how rules run it."""

load("@rules_python//python:py_runtime_info.bzl", "PyRuntimeInfo")

visibility("//rules/...")

GENERATOR = Label("//rules:toolchain_type")

_PYTHON = Label("@rules_python//python:toolchain_type")

def _current_python_impl(ctx):
    return [ctx.toolchains[_PYTHON].py3_runtime]

# A rule of its own, so that the interpreter is resolved for the platform that runs the actions.
current_python = rule(implementation = _current_python_impl, toolchains = [_PYTHON])

# Large parts of a Python installation that the generator never imports. Each file costs time in
# each action's sandbox.
_UNUSED_PACKAGES = (
    "asyncio concurrent ctypes curses dbm distutils email ensurepip html http idlelib lib2to3 logging " +
    "multiprocessing pydoc_data site-packages sqlite3 test tkinter turtledemo unittest venv wsgiref xml xmlrpc"
).split(" ")

def _is_used(file):
    _, is_library, rest = file.path.rpartition("/lib/python3")
    return not is_library or (rest.split("/") + [""])[1] not in _UNUSED_PACKAGES

def _kernel_embed_toolchain_impl(ctx):
    python = ctx.attr.python[PyRuntimeInfo]
    if python.interpreter and python.interpreter.basename in ("py3wrapper.sh", "runtime_env_toolchain_interpreter.sh"):
        fail("%s: the Python toolchain takes its interpreter from PATH. Register a hermetic one with rules_python." % ctx.label)
    return [platform_common.ToolchainInfo(
        interpreter = python.interpreter or python.interpreter_path,
        main = ctx.file._main,
        files = depset([ctx.file._main] + ctx.files._sources + [f for f in (python.files or depset()).to_list() if _is_used(f)]),
    )]

kernel_embed_toolchain = rule(
    doc = """The generator, for the toolchain type `//rules:toolchain_type`.

We register one. Declare your own only to run the generator on another interpreter.""",
    implementation = _kernel_embed_toolchain_impl,
    attrs = {
        "python": attr.label(
            doc = "A `py_runtime` of Python 3.9 or later. By default, that of the Python toolchain.",
            default = "//rules/private/toolchains:current_python",
            cfg = "exec",
            providers = [PyRuntimeInfo],
        ),
        "_main": attr.label(default = "//tools:action_main.py", allow_single_file = True),
        "_sources": attr.label(default = "//tools:generator_sources"),
    },
)

def display_label(label):
    """A label as its user would write it."""
    return "//%s:%s" % (label.package, label.name) if not label.workspace_name else str(label)

def run_generator(ctx, command, label, params, inputs, outputs, tools = [], **kwargs):
    """Registers one action of the generator.

    Args:
      ctx: The context of a rule that has the toolchain GENERATOR.
      command: One of those in tools/kernel_embed/actions.
      label: The target that messages name.
      params: Maps each name to a string, number, File or list of them, or is False to leave it out.
        A (list, function) pair is mapped when the action runs.
      inputs: The files that it reads.
      outputs: The files that it writes.
      tools: What it runs besides the generator.
      **kwargs: For ctx.actions.run.
    """
    generator = ctx.toolchains[GENERATOR]

    # Isolated from PYTHON* variables, site packages and the locale, and writing no bytecode.
    start = ctx.actions.args().add_all(["-I", "-S", "-B", "-X", "utf8", generator.main, command])
    args = ctx.actions.args().use_param_file("%s", use_always = True).set_param_file_format("multiline")
    for name, value in (params | {"label": display_label(label)}).items():
        values, map_each = value if type(value) == "tuple" else (value, None)
        if values != False and values != None:
            values = values if type(values) == "list" else [values]
            args.add_all(values, map_each = map_each, format_each = name + "=%s", expand_directories = False)
    ctx.actions.run(
        executable = generator.interpreter,
        arguments = [start, args],
        inputs = inputs,
        outputs = outputs,
        tools = [generator.files] + tools,
        toolchain = GENERATOR,
        execution_requirements = {"supports-path-mapping": "1"},
        **kwargs
    )

def problem(cause, fix):
    return struct(cause = cause, fix = fix)

def refuse(ctx, label, problems, outputs):
    """Fails the build of `outputs`. Unlike fail(), it prints every problem and no traceback."""
    run_generator(
        ctx,
        "refuse",
        label,
        {
            "cause": [p.cause.replace("\n", "\\n") for p in problems],
            "fix": [p.fix for p in problems],
        },
        inputs = [],
        outputs = outputs,
        mnemonic = "KernelCheck",
        progress_message = "Checking %s" % display_label(label),
    )
