"""The entry point of the command, for `python -m kernel_embed` and for Bazel."""

import sys

from kernel_embed.cli import start

# Where worker processes are spawned, as on Windows, each worker imports this file too.
if __name__ == "__main__":
    sys.exit(start())
