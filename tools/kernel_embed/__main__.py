"""`python -m kernel_embed`, and Bazel's entry to the command."""

import sys

from kernel_embed.cli import main

sys.exit(main())
