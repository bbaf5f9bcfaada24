#!/usr/bin/env bash
# Rebuilds the checked-in kernels. Needs nvcc 13.0.
set -euo pipefail
cd "$(dirname "$0")"
nvcc -cubin -arch=sm_90 -DNAME=saxpy_cubin kernels.cu -o saxpy.cubin
nvcc -ptx -arch=compute_75 -DNAME=saxpy_ptx kernels.cu -o saxpy.ptx
nvcc -fatbin --compress-mode=speed -DNAME=saxpy_fatbin kernels.cu -o saxpy.fatbin \
  -gencode arch=compute_80,code=sm_80 -gencode 'arch=compute_90,code=[sm_90,compute_90]'
