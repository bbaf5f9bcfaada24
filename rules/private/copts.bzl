"""Compiler options for the runtime and for generated C++ files. They never apply to the user's own code."""

visibility("//rules/...")

_MSVC_LIKE = [Label("@rules_cc//cc/compiler:msvc-cl"), Label("@rules_cc//cc/compiler:clang-cl")]

def _by_compiler(msvc, others):
    return select({condition: msvc for condition in _MSVC_LIKE} | {"//conditions:default": others})

COPTS = _by_compiler(["/std:c++17"], ["-std=c++17", "-fvisibility=hidden", "-fvisibility-inlines-hidden"])

# Without optimisation, a shared library would export the standard library templates that the runtime uses.
OPTIMIZE = _by_compiler([], ["-O2"])
