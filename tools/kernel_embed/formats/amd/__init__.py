"""AMD's code objects and offload bundles."""
