"""Starts the generator in a Bazel action.

Python's isolated mode leaves even this directory out of sys.path, so we add it here.
"""

import os
import sys

if sys.hexversion < 0x03090000:
    sys.exit("rules_kernel_embed needs Python 3.9 or later. Register a newer Python toolchain.")

sys.path.insert(0, os.path.dirname(__file__))

from kernel_embed.actions import main

sys.exit(main())
