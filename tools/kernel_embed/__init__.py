"""Reads and checks GPU kernels, packs them, and emits what a C++ build needs to embed the pack.

Every Bazel action starts a fresh interpreter, often with no cached bytecode. So the modules on that
path import neither `typing` nor `re` at run time, and readers load only when their format turns up.
"""

__version__ = "0.1.0"
