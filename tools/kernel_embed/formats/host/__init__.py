"""Host binaries that hold kernels."""

# A COFF object starts with its machine type: x86-64 or Arm64. A /bigobj object has a different
# header.
COFF_MACHINES, BIG_COFF = (b"\x64\x86", b"\x64\xaa"), b"\0\0\xff\xff\2\0"
COFF_MAGICS = (*COFF_MACHINES, BIG_COFF)
