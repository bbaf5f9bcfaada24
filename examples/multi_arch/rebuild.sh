#!/usr/bin/env bash
# Rebuilds the checked-in kernels. Needs nvcc 13.0 and glslang.
set -euo pipefail
cd "$(dirname "$0")"
nvcc -cubin -arch=sm_90 add.cu -o add.cubin
nvcc -ptx -arch=compute_80 add.cu -o add.ptx
glslangValidator -V add.comp -o add.spv
