"""Compiles the FlyDSL kernel `scale` with no GPU: compile.py ARCH OUT_DIR.

Needs an ELF lld: $LD_LLD, or else ld.lld on PATH.
"""

import contextlib
import io
import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import flydsl.compiler as flyc
import flydsl.expr as fx
from flydsl._mlir import ir
from flydsl._mlir.dialects import gpu

BLOCK = 64


@flyc.kernel
def scale(src: fx.Pointer, dst: fx.Pointer, factor: fx.Float32, count: fx.Int32) -> None:
    # The hardware drops accesses past a buffer resource's size, so the last block needs no mask.
    source = fx.rocdl.make_buffer_ptr(src, num_records_bytes=count * 4)
    result = fx.rocdl.make_buffer_ptr(dst, num_records_bytes=count * 4)
    i = fx.block_idx.x * BLOCK + fx.thread_idx.x
    result[i] = source[i] * factor


@flyc.jit
def launch(src: fx.Pointer, dst: fx.Pointer, factor: fx.Float32, count: fx.Int32) -> None:
    blocks = (count + BLOCK - 1) // BLOCK
    scale(src, dst, factor, count).launch(grid=(blocks, 1, 1), block=(BLOCK, 1, 1))


def code_object(mlir: str) -> bytes:
    """Returns the module's one code object, as MLIR's own parser reads it."""
    with ir.Context():
        module = ir.Module.parse(mlir)
        (binary,) = (op for op in module.body if isinstance(op, gpu.BinaryOp))
        (attribute,) = binary.objects
        return bytes(gpu.ObjectAttr(attribute).object)


def main(arch: str, out_dir: Path) -> None:
    lld = shutil.which(os.environ.get("LD_LLD", "ld.lld"))
    if lld is None:
        sys.exit("no lld: set LD_LLD or put ld.lld on PATH")
    with tempfile.TemporaryDirectory() as scratch:
        linker = Path(scratch, "rocm/llvm/bin/ld.lld")
        linker.parent.mkdir(parents=True)
        # A script rather than a symlink, because IREE's iree-lld works only if it is given -flavor.
        linker.write_text(f'#!/bin/sh\nexec {shlex.quote(lld)} -flavor gnu "$@"\n')
        linker.chmod(0o755)
        os.environ.update(
            ARCH=arch,  # ARCH overrides FLYDSL_GPU_ARCH, and some shells export it.
            COMPILE_ONLY="1",
            FLYDSL_DUMP_DIR=f"{scratch}/dump",
            FLYDSL_DUMP_IR="1",
            FLYDSL_GPU_ARCH=arch,
            FLYDSL_RUNTIME_CACHE_DIR=f"{scratch}/cache",
            FLYDSL_RUNTIME_ENABLE_CACHE="0",
            ROCM_PATH=f"{scratch}/rocm",
        )
        null = flyc.from_c_void_p(fx.Float32, None)
        with contextlib.redirect_stdout(io.StringIO()):  # FlyDSL prints a line per dumped pass.
            launch(null, null, 1.0, BLOCK)
        (dump,) = Path(scratch, "dump").rglob("*_gpu_module_to_binary.mlir")
        mlir = dump.read_text()
    # The MLIR's source locations contain this file's absolute path. The code object does not.
    mlir = re.sub(r'loc\("[^"]*/', 'loc("', mlir)
    out_dir.mkdir(parents=True, exist_ok=True)
    (out_dir / "scale_gpu_module_to_binary.mlir").write_text(mlir)
    # The map reads the MLIR. The tests compare the code object that it finds there with this file.
    (out_dir / "scale.hsaco").write_bytes(code_object(mlir))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
