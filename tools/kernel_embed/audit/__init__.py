"""Reports which GPUs a program, library or package has code for. See docs/guides/audit.md."""
