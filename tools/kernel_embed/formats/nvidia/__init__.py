"""NVIDIA's cubins, PTX, fatbins and LTO-IR."""
