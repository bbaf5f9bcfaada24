"""The pack: the one container for embedded, compressed and side-car kernels. See docs/internals/pack.md."""
