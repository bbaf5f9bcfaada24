#!/usr/bin/env bash
# Rebuilds the checked-in code objects. Needs clang-22 and lld-22.
set -euo pipefail
cd "$(dirname "$0")"
for arch in gfx942 gfx950; do
  for kernel in add scale; do
    mkdir -p "hsa/$arch"
    clang-22 -x hip -O2 -nogpuinc -nogpulib --cuda-device-only --no-gpu-bundle-output -fuse-cuid=none \
      "--offload-arch=$arch" "-D${kernel^^}" kernels.hip -o "hsa/$arch/$kernel.co"
  done
done
