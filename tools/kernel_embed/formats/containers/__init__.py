"""Files in which a compiler wraps kernels of the other families."""
