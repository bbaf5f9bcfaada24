"""How rules run the generator."""

visibility("//rules/...")

GENERATOR = Label("//rules:toolchain_type")

# For a rule that calls run_generator with `zstd`. Its macro sets the attribute to ZSTD_HELPER only if
# it may be needed: as a dependency of the toolchain, zstd would be fetched for every build.
ZSTD_ATTR = {"zstd": attr.label(executable = True, cfg = "exec")}
ZSTD_HELPER = Label("//tools:zstd_helper")

def display_label(label):
    """A label as its user would write it."""
    return "//%s:%s" % (label.package, label.name) if not label.workspace_name else str(label)

def has_line_break(text):
    """Each param is a line of a file, so the rules refuse such text."""
    return "\n" in text or "\r" in text

def run_generator(ctx, command, label, params, inputs, outputs, tools = [], zstd = False, worker = True, path_mapping = True, **kwargs):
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
      zstd: Whether it gets the zstd helper, as the param `zstd`. The rule needs ZSTD_ATTR.
      worker: Whether a persistent worker may run it.
      path_mapping: Whether Bazel may take the configuration out of its paths.
      **kwargs: For ctx.actions.run.
    """
    generator = ctx.toolchains[GENERATOR].kernel_embed
    if zstd:
        helper = generator.zstd_helper or ctx.attr.zstd[DefaultInfo].files_to_run
        params, tools = params | {"zstd": helper.executable}, tools + [helper]
    requirements = {"supports-path-mapping": "1"} if path_mapping else {}
    if worker and generator.supports_workers:
        requirements |= {
            "requires-worker-protocol": "json",
            "supports-workers": "1",
            # Bazel restarts a worker whose tools differ, so each set of tools has its own workers.
            "worker-key-mnemonic": "KernelEmbedZstd" if zstd else "KernelEmbed",
        }
    start = ctx.actions.args().add_all(generator.arguments, expand_directories = False)
    args = ctx.actions.args().use_param_file("@%s", use_always = True).set_param_file_format("multiline")
    for name, value in (params | {"command": command, "label": display_label(label)}).items():
        values, map_each = value if type(value) == "tuple" else (value, None)
        if values != False and values != None:
            values = values if type(values) == "list" else [values]
            args.add_all(values, map_each = map_each, format_each = name + "=%s", expand_directories = False)
    ctx.actions.run(
        executable = generator.executable,
        arguments = [start, args],
        inputs = inputs,
        outputs = outputs,
        tools = generator.tools + tools,
        toolchain = GENERATOR,
        execution_requirements = requirements,
        **kwargs
    )
