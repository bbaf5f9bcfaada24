#!/usr/bin/env bash
# Rebuilds the checked-in kernel. Needs glslang.
set -euo pipefail
cd "$(dirname "$0")"
glslangValidator -V saxpy.comp -e saxpy --source-entrypoint main -o saxpy.spv
