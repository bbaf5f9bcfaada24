"""What a maintainer asks before a release: what changed, and whether every device is served."""
