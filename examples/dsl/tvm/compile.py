"""Compiles the TVM kernel `shift_kernel` with no GPU: compile.py ARCH OUT_DIR.

ARCH is `metal` or an AMD processor. Needs an ELF lld: $LD_LLD, or else ld.lld on PATH.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

os.environ["TVM_FFI_DISABLE_TORCH_C_DLPACK"] = "1"  # Stops imports building an addon in HOME.

import tvm
import tvm.support.rocm  # Registers the two callbacks that main replaces.
from tvm import te

BLOCK = 64
HOST = {"kind": "llvm", "mtriple": "x86_64-unknown-linux-gnu"}


def shift() -> tvm.IRModule:
    """Returns dst[i] = src[i] + amount, with one thread per element."""
    count, amount = te.var("count", "int32"), te.var("amount", "float32")
    src = te.placeholder((count,), "float32", "src")
    dst = te.compute((count,), lambda i: src[i] + amount, "dst")
    function = te.create_prim_func([src, dst, amount]).with_attr("global_symbol", "shift")
    schedule = tvm.s_tir.Schedule(tvm.IRModule({"shift": function}))
    (loop,) = schedule.get_loops(schedule.get_sblock("dst", "shift"))
    blocks, threads = schedule.split(loop, [None, BLOCK])
    schedule.bind(blocks, "blockIdx.x")
    schedule.bind(threads, "threadIdx.x")
    return schedule.mod


def link(output: str, objects: list[str]) -> None:
    """Links a shared object, for the host or the device."""
    lld = shutil.which(os.environ.get("LD_LLD", "ld.lld"))
    if lld is None:
        sys.exit("no lld: set LD_LLD or put ld.lld on PATH")
    subprocess.run([lld, "-flavor", "gnu", "-shared", "-o", output, *objects], check=True)


def main(arch: str, out_dir: Path) -> None:
    def link_device(relocatable: bytes) -> bytes:
        hsaco = out_dir / "shift.hsaco"
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "shift.o").write_bytes(relocatable)
            link(str(hsaco), [f"{scratch}/shift.o"])
        return hsaco.read_bytes()

    out_dir.mkdir(parents=True, exist_ok=True)
    # The kernel calls nothing in ROCm's device libraries, so it can do without them.
    tvm.register_global_func("tvm_callback_rocm_bitcode_path", lambda: [], override=True)
    tvm.register_global_func("tvm_callback_rocm_link", link_device, override=True)
    device = {"kind": "metal"} if arch == "metal" else {"kind": "rocm", "mcpu": arch}
    library = tvm.tirx.build(shift(), tvm.target.Target(device, host=HOST))
    library.export_library(out_dir / "shift.so", fcompile=link)
    if arch == "metal":
        # A single packed module consists of a size, an import tree, a kind, and then the payload
        # with its length.
        packed = tvm.get_global_func("runtime.ModulePackImportsToTensor")(library.imports[0])
        _, _, rest = packed.numpy().tobytes().partition(b"metal")
        (out_dir / "shift.metal.bin").write_bytes(rest[8:])


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
