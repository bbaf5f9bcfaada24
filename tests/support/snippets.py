"""The files that a page of the docs shows."""

import re

from tests.support import ROOT

_FILE_NAME = r"(?m)^(?:#|//) (WORKSPACE|[\w/]*\.\w+)\n"


def snippets(page):
    """Each file's text, by its path. In a code block, a comment that is just a path starts one."""
    files = {}
    for block in re.findall(r"(?ms)^```\w+\n(.*?)^```", (ROOT / page).read_text()):
        _, *parts = re.split(_FILE_NAME, block)
        files.update(zip(parts[::2], parts[1::2]))
    return files
