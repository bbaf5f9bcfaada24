"""Checks to run before a release: what changed, and whether every device has the code it needs."""
