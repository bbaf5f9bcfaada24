"""Compiler options for our own C++ files. None of them reaches a user's."""

visibility("//rules/...")

_MSVC_LIKE = [Label("@rules_cc//cc/compiler:msvc-cl"), Label("@rules_cc//cc/compiler:clang-cl")]

def _by_compiler(msvc, others):
    return select({condition: msvc for condition in _MSVC_LIKE} | {"//conditions:default": others})

COPTS = _by_compiler(["/std:c++17"], ["-std=c++17", "-fvisibility=hidden", "-fvisibility-inlines-hidden"])

# Unoptimised, the runtime would export the standard library's templates from a shared library.
OPTIMIZE = _by_compiler([], ["-O2"])
