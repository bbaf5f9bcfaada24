"""Reads the examples on a page of the manual, and follows them as a reader would.

A `sh` block holds commands that must succeed. In a `console` block, a line that starts with `$` is a
command, and the lines after it are its output. Any other block is a file, which its first line names
in a comment, as `# PATH` or as `# Add to PATH`.
"""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

from tests.support import ROOT, run

PAGES = ["README.md", *sorted(str(p.relative_to(ROOT)) for p in ROOT.glob("docs/**/*.md"))]
_BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```")
_FILE_NAME = re.compile(r"(?:#|//) (Add to )?(WORKSPACE|[\w/]*\.\w+)\n")


class File(NamedTuple):
    path: str
    text: str
    is_addition: bool


class Command(NamedTuple):
    line: str
    output: str = "..."

    @property
    def must_fail(self):
        is_diff = self.line.startswith("kernel-embed diff")
        return is_diff or "error:" in self.output or "FAILED" in self.output

    def shows(self, printed):
        """`...` stands for any text. Bazel's own messages may come between the lines shown."""
        lines = [re.escape(line).replace(r"\.\.\.", ".*?") for line in self.output.splitlines()]
        if re.match(r"\S*bazelw? ", self.line):
            return bool(re.search(".*?".join(f"^{x}$" for x in lines), printed, re.M | re.S))
        return bool(re.fullmatch("\n".join(lines), printed.rstrip("\n"), re.S))


def steps_in(markdown):
    """The files and commands of a page, in order. A `text` block with no file name is a diagram."""
    for language, block in _BLOCK.findall(markdown):
        if language == "sh":
            lines = block.replace("\\\n", "").splitlines()
            yield from (Command(line) for line in lines if not line.startswith("#"))
        elif language == "console":
            assert block.startswith("$ "), f"this block does not start with a command:\n{block}"
            for part in re.split(r"(?m)^\$ ", block)[1:]:
                yield Command(*part.split("\n", 1))
        elif named := _FILE_NAME.match(block):
            yield File(named[2], block, bool(named[1]))
        else:
            assert language == "text", (
                f"no test can check this block, as it names no file:\n{block}"
            )


def steps(page):
    return list(steps_in((ROOT / page).read_text()))


def files_on(page):
    files = {}
    for step in steps(page):
        if isinstance(step, File):
            files[step.path] = files.get(step.path, "") + step.text
    return files


class Reader:
    """A shell that keeps its variables and its current folder from one command to the next."""

    def __init__(self, folder, environment, scratch):
        self.folder = folder
        self._environment = environment
        self._state = scratch
        (scratch / "variables").write_text("")

    def follow(self, step):
        if isinstance(step, File):
            path = self.folder / step.path
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a" if step.is_addition else "w") as file:
                file.write(step.text)
            return
        status, printed = self.run(step.line)
        assert bool(status) == step.must_fail, f"`{step.line}` exited with {status}:\n{printed}"
        assert step.shows(printed), f"`{step.line}` printed something else:\n{printed}"

    def run(self, line):
        state = shlex.quote(str(self._state))
        script = f"""
            exec 2>&1
            set -a
            source {state}/variables
            {line}
            status=$?
            export -p > {state}/variables
            pwd -P > {state}/folder
            exit $status
        """
        result = run("bash", "-c", script, cwd=self.folder, env=self._environment, status=None)
        self.folder = Path((self._state / "folder").read_text().rstrip("\n"))
        return result.returncode, result.stdout
