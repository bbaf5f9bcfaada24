"""Compiles the Wave kernel `dots` with no GPU: compile.py ARCH OUT_DIR."""

import json
import os
import sys
import tempfile
from pathlib import Path

os.environ["WAVE_CACHE_ON"] = "0"  # Wave reads this on import.

import wave_lang.kernel.lang as tkl
import wave_lang.kernel.wave as tkw
from wave_lang.kernel.lang.global_symbols import GLOBAL_ADDRESS_SPACE, SHARED_ADDRESS_SPACE
from wave_lang.kernel.wave.compile import WaveCompileOptions, wave_compile

ROWS, COLS, DEPTH = tkl.sym.ROWS, tkl.sym.COLS, tkl.sym.DEPTH
# Wave copies an input to shared memory only if its address space is a symbol bound in `subs`.
STAGED = tkl.sym.STAGED


@tkw.wave(
    [
        tkw.HardwareConstraint(threads_per_wave=64, mma_type=tkw.MMAType.F32_16x16x16_F16),
        tkw.WorkgroupConstraint(ROWS, 32, 0),
        tkw.WorkgroupConstraint(COLS, 32, 1),
        tkw.WaveConstraint(ROWS, 16),
        tkw.WaveConstraint(COLS, 16),
    ]
)
def dots(
    left: tkl.Memory[ROWS, DEPTH, STAGED, tkl.f16],
    right: tkl.Memory[COLS, DEPTH, STAGED, tkl.f16],
    result: tkl.Memory[ROWS, COLS, GLOBAL_ADDRESS_SPACE, tkl.f32],
):
    """Sets result[i, j] to left[i] . right[j], staging both inputs in shared memory."""
    zero = tkl.Register[ROWS, COLS, tkl.f32](0.0)
    tkw.write(tkw.mma(tkw.read(left), tkw.read(right), zero), result)


def main(arch: str, out_dir: Path) -> None:
    out_dir.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        options = WaveCompileOptions(
            target=arch,
            subs={ROWS: 64, COLS: 96, DEPTH: 16, STAGED: SHARED_ADDRESS_SPACE},
            create_vmfb_file=str(out_dir / "dots.vmfb"),
            dump_binaries=scratch,
        )
        wave_compile(options, dots)
        (hsaco,) = Path(scratch).glob("*.hsaco")
        (out_dir / "dots.hsaco").write_bytes(hsaco.read_bytes())
    # The map reads all of this from the .vmfb. The tests compare its values with this file.
    info = options.kernel_launch_info
    launch = {
        "name": info.func_name,
        "block": [int(n) for n in info.blocks],
        "grid": [int(n) for n in info.grid([])],  # The argument lists the dynamic sizes.
        "shared_bytes": info.shared_memory_bytes,
    }
    (out_dir / "dots.json").write_text(json.dumps(launch) + "\n")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
