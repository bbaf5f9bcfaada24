"""Host binaries that hold kernels."""
