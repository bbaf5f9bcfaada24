"""The JSON that we read and write. Manifests, baselines and info files describe kernels alike."""
