"""What the tests share. tools/run_tests installs every program that they call."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RUNTIME = ROOT / "rules/runtime"
DATA = ROOT / "tests/data"
EXAMPLES = ROOT / "examples"
HSA = EXAMPLES / "quickstart/hsa"
ADD_942, SCALE_942, ADD_950 = HSA / "gfx942/add.co", HSA / "gfx942/scale.co", HSA / "gfx950/add.co"
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 9\n"
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
# The size and CRC-32 of each file that went into the version 1 pack.
V1_CONTENTS = {
    "hsa/gfx942/add.co": (4528, 267240805),
    "hsa/gfx942/scale.co": (4544, 1492917835),
    "hsa/gfx950/add.co": (4528, 3577168225),
    "hsa/gfx950/scale.co": (4544, 457503056),
    "noise.bin": (300, 1954454089),
}


def run(*command, status=0, env=None, **options):
    """Runs a command and checks its exit status. `env` adds to the environment."""
    result = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        env={**os.environ, **{k: str(v) for k, v in (env or {}).items()}},
        **{"timeout": 900, **options},
    )
    assert status in (None, result.returncode), f"{command}\n{result.stdout}\n{result.stderr}"
    return result


def kernel_embed(*arguments, **options):
    """The command, from this checkout. It must never end in a traceback."""
    result = run(
        sys.executable,
        "-m",
        "kernel_embed",
        *arguments,
        env={"PYTHONPATH": ROOT / "tools"},
        **options,
    )
    assert "Traceback" not in result.stderr, result.stderr
    return result


def write_files(folder, files):
    """`files` maps relative paths to text, bytes, or a Path to copy."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content.read_bytes() if isinstance(content, Path) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def read_files(folder, pattern="*"):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes()
        for p in folder.rglob(pattern)
        if p.is_file()
    }


def cuda_path():
    return Path(os.environ.get("CUDA_PATH", "/usr/local/cuda"))
