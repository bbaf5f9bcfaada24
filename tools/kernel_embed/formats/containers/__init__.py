"""Container formats, in which a compiler wraps AMD, NVIDIA, SPIR-V or Metal kernels."""
