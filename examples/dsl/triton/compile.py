"""Compiles the Triton kernel `add` with no GPU: compile.py ARCH OUT_DIR."""

import json
import os
import sys
import tempfile
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

TILE = 256


@triton.jit
def add(a, b, total, count, tile: tl.constexpr):
    i = tl.arange(0, tile) + tile * tl.program_id(0)
    live = i < count
    tl.store(total + i, tl.load(a + i, live) + tl.load(b + i, live), live)


def main(arch: str, out_dir: Path) -> None:
    if arch.startswith("sm_"):
        target, extension = GPUTarget("cuda", int(arch.removeprefix("sm_")), 32), "cubin"
    else:
        target, extension = GPUTarget("hip", arch, 64 if arch.startswith("gfx9") else 32), "hsaco"
    signature = {"a": "*fp32", "b": "*fp32", "total": "*fp32", "count": "i32", "tile": "constexpr"}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(
            TRITON_CACHE_DIR=scratch,
            TRITON_DEFAULT_FP_FUSION="1",  # Triton warns when this is unset.
            TRITON_DISABLE_LINE_INFO="1",  # Line tables would hold this file's path.
            TRITON_HOME=scratch,
        )
        kernel = triton.compile(ASTSource(add, signature, {"tile": TILE}), target, {"num_warps": 4})
        binary = kernel.asm[extension]
    metadata = kernel.metadata
    # Facts that the binary does not record go in an info file, which the map finds next to it.
    launch = {
        "name": metadata.name,
        "workgroup_size": [metadata.num_warps * metadata.warp_size],
        "dynamic_shared_bytes": metadata.shared,
    }
    out_dir.mkdir(parents=True, exist_ok=True)
    (out_dir / f"add.{extension}").write_bytes(binary)
    (out_dir / "add.kernels.json").write_text(json.dumps({"kernels": [launch]}) + "\n")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
