"""Reads and checks GPU kernels, packs them, and emits what a C++ build needs to embed the pack.

As a library it looks kernels up, as the C++ runtime does. docs/python.md is the manual.

    kernels = kernel_embed.open("libmine.so")
    code = kernels.resolve("gemm", "gfx942:sramecc+:xnack-").blob.data

Every Bazel action starts a fresh interpreter, often with no cached bytecode. So the modules on that
path import neither `typing` nor `re` at run time, and readers load only when their format turns up.
"""

__version__ = "0.1.0"
__all__ = ["Arg", "Blob", "InputError", "Kernel", "Map", "open", "open_all"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .library import Arg, Blob, InputError, Kernel, Map, open, open_all
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import library

        return getattr(library, name)

    def __dir__():
        return [*globals(), *__all__]
