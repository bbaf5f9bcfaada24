"""`python -m kernel_embed`, and Bazel's entry to the command."""

import sys

from kernel_embed.cli import start

# Where processes start by spawning, as on Windows, each of them imports this file too.
if __name__ == "__main__":
    sys.exit(start())
