"""Reads and writes JSON. Manifests, baselines and info files all describe kernels the same way."""
