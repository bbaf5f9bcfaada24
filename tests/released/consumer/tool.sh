#!/bin/sh
# A double of a kernel compiler: tool.sh ARCH FOLDER [FILE]
set -eu
cp "${3:-released/hsa/$1/add.co}" "$2"
echo "no kernel" >"$2/log.txt"
echo '{"kernels": [{"name": "add", "aliases": ["'"${ALIAS:-sum}"'"]}]}' >"$2/add.kernels.json"
