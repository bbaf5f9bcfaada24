"""Writes a verdict as a script, which is all that its test then runs."""

from __future__ import annotations

import shlex

from ..errors import printable

# The script demangles, since an action's output must not depend on the programs that a machine has.
_SCRIPT = """#!/bin/sh
if [ "${{1-}}" = --all ]; then
  printf '%s\\n' {in_full}
elif {is_brief} && demangler=$(command -v llvm-cxxfilt || command -v c++filt); then
  printf '%s\\n' {in_brief} | "$demangler" --no-strip-underscore
else
  printf '%s\\n' {in_brief}
fi
exit {status}
"""
HOW_TO_SEE_ALL = "add --test_arg=--all"


def script(in_full: str, in_brief: str, passed: bool) -> bytes:
    """A text that is shown in full keeps its mangled names, which waivers need."""
    text = _SCRIPT.format(
        in_full=shlex.quote(printable(in_full)),
        in_brief=shlex.quote(printable(in_brief)),
        is_brief="false" if in_brief == in_full else "true",
        status=int(not passed),
    )
    return text.encode()


def error_script(error: Exception) -> bytes:
    return script(f"error: {error}", f"error: {error}", passed=False)
