"""Provides a Python with the packages of a lock file installed, as the executable `:python`.

With access to the Central Registry, rules_python's pip.parse and a py_binary do the same hermetically.
"""

def _run(rctx, *command):
    result = rctx.execute(list(command), timeout = 3600)
    if result.return_code:
        fail("%s failed:\n%s" % (command, result.stderr))

def _locked_python_impl(rctx):
    python = rctx.which("python3.11")
    if not python:
        fail("%s is locked for Python 3.11. Put python3.11 on PATH." % rctx.attr.requirements)
    rctx.report_progress("Installing %s" % rctx.attr.requirements)
    _run(rctx, python, "-m", "venv", "venv")
    _run(rctx, "venv/bin/python", "-m", "pip", "install", "--requirement", rctx.path(rctx.attr.requirements))

    # The lock file is part of the script, so that actions run again when it changes.
    rctx.file("python", "\n".join([
        "#!/bin/sh",
        "# " + " ".join(rctx.read(rctx.attr.requirements).splitlines()),
        "LD_LLD='%s' exec '%s' -I \"$@\"\n" % (rctx.which("ld.lld-22") or rctx.which("ld.lld"), rctx.path("venv/bin/python")),
    ]))
    rctx.file("BUILD.bazel", 'exports_files(["python"])\n')

locked_python = repository_rule(
    implementation = _locked_python_impl,
    attrs = {"requirements": attr.label(mandatory = True)},
)
