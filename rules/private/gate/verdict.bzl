"""Code that kernel_map_test and kernel_audit_test share.

In a cross build, nothing that is built for the target platform can run, not even that platform's Python. So a
build action runs the checks on the execution platform, and writes a script that only reports the result.
"""

visibility("private")

_RUN_UNDER = "//command_line_option:run_under"

def _no_run_under_impl(_settings, _attr):
    return {_RUN_UNDER: None}

_SystemInfo = provider(doc = "The system that a script will run on.", fields = ["is_windows"])

def _system_impl(ctx):
    windows = ctx.attr._windows[platform_common.ConstraintValueInfo]
    return [_SystemInfo(is_windows = ctx.target_platform_has_constraint(windows))]

system = rule(
    implementation = _system_impl,
    attrs = {"_windows": attr.label(default = "@platforms//os:windows")},
)

# A rule that calls declare_script must have these attributes and the execution group below.
SCRIPT_ATTR = {"_system": attr.label(default = ":system", cfg = config.exec("test"))}

# Bazel 9's default `test` group asks for a machine like the target platform, but the script runs on any
# machine.
SCRIPT_GROUP = {"test": exec_group()}

# The other arguments of rule() for a test.
VERDICT_TEST = {
    # A cross build sets --run_under to its emulator, which cannot run a script written for the test machine.
    "cfg": transition(implementation = _no_run_under_impl, inputs = [], outputs = [_RUN_UNDER]),
    "exec_groups": SCRIPT_GROUP,
    "test": True,
}

def declare_script(ctx, texts):
    """Declares a script in the language of the machine that will run it.

    Args:
      ctx: The context of a rule that has SCRIPT_ATTR.
      texts: The extensions of the files that the script reads, which are declared next to it.

    Returns:
      The script, all the outputs of its action, and the rule's DefaultInfo.
    """
    name = ctx.label.name + (".bat" if ctx.attr._system[_SystemInfo].is_windows else ".sh")
    script = ctx.actions.declare_file(name)
    beside = [ctx.actions.declare_file("%s.%s" % (name, text)) for text in texts]
    return script, [script] + beside, DefaultInfo(executable = script, runfiles = ctx.runfiles(beside))
