"""What kernel_map_test and kernel_audit_test share.

Under a cross build nothing made for the target platform can run, its Python included. So an action
does the work, where the generator runs, and leaves a script that only reports the result.
"""

load("//rules/private/toolchains:generator.bzl", "has_line_break")

visibility("private")

_RUN_UNDER = "//command_line_option:run_under"

def _no_run_under_impl(_settings, _attr):
    return {_RUN_UNDER: None}

# The arguments of rule() for such a test.
VERDICT_TEST = {
    # A cross build names its emulator in --run_under, which cannot run a script of the test machine.
    "cfg": transition(implementation = _no_run_under_impl, inputs = [], outputs = [_RUN_UNDER]),
    # Bazel 9's own `test` group asks for a machine like the target platform. Any one will do.
    "exec_groups": {"test": exec_group()},
    "test": True,
}

def refuse_line_breaks(label, texts):
    for text in texts:
        if has_line_break(text):
            fail("%s: %r has a line break. Take it out." % (label, text))
