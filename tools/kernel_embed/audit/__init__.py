"""Says which GPUs the code in programs, libraries and packages runs on. docs/audit.md is the manual."""
