"""As a dependency in Bazel, the library reads a compressed map with no zstandard package."""

from pathlib import Path

import kernel_embed

blob = kernel_embed.open("tests/python/libholder.so").resolve("add", "gfx942").blob
assert blob.stored_size < blob.size
assert blob.data == Path("examples/quickstart/hsa/gfx942/add.co").read_bytes()
