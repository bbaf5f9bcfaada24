"""The functions that code may leave undefined, because CUDA's driver supplies them.

They are the ones that ptxas 13.5 accepts in a whole program. Each release has added more, so
families of functions are matched by prefix.
"""

from __future__ import annotations

from collections.abc import Iterable

from ..binary import undefined_fault

_NAMES = ("vprintf", "vfprintf", "malloc", "free", "__assertfail", "__profile")
_PREFIXES = (
    "__cuda_syscall",
    "cnp",
    "cudaDeviceMemcpy",
    "cudaFabricOp",
    "cudaGraphKernelNode",
    "cudaGraphLaunch",
    "cudaGraphSetConditional",
    "cudaResizeSharedMemory",
    "cudaSubgrid",
)


def fault_of(undefined: Iterable[str]) -> str:
    """Why code that uses these undefined functions does not load, or empty if it does load."""
    return undefined_fault(n for n in undefined if n not in _NAMES and not n.startswith(_PREFIXES))
