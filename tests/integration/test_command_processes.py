"""Packing in several processes, when something happens to one of them."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support import ADD_942, ROOT, kernel_embed, read_files, run, write_files

FLAGS = ["embed", "--name=k", "--output-dir=out"]
ENVIRONMENT = {"PYTHONPATH": str(ROOT / "tools")}


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """Enough files for two processes, and what one process makes of them."""
    files = {f"in/{number}": ADD_942 for number in range(4200)}
    folder = write_files(tmp_path_factory.mktemp("many"), files)
    kernel_embed(*FLAGS, "--jobs=1", "in", cwd=folder)
    return folder, read_files(folder / "out")


def test_a_caller_that_ignores_sigchld(many):
    folder, expected = many
    ignore = {"preexec_fn": lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN)}
    assert kernel_embed(*FLAGS, "--jobs=2", "in", cwd=folder, **ignore).stderr == ""
    assert read_files(folder / "out") == expected


def test_processes_that_are_spawned_as_on_windows(many):
    folder, expected = many
    script = """
import multiprocessing, sys
from kernel_embed.cli import main
multiprocessing.set_start_method("spawn")
status = main()
assert "multiprocessing.popen_spawn_posix" in sys.modules
sys.exit(status)"""
    run(sys.executable, "-c", script, *FLAGS, "--jobs=2", "in", cwd=folder, env=ENVIRONMENT)
    assert read_files(folder / "out") == expected


def start_long_run(folder):
    """Returns the command's process, and its child's id."""
    write_files(folder, {f"in/{number:02}": "" for number in range(16)})
    for path in (folder / "in").iterdir():
        os.truncate(path, 64 << 20)
    process = subprocess.Popen(
        [sys.executable, "-m", "kernel_embed", *FLAGS, "--jobs=2", "--data=in"],
        cwd=folder,
        env=os.environ | ENVIRONMENT,
        stderr=subprocess.PIPE,
        text=True,
    )
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    while not children.read_text():
        assert process.poll() is None
        time.sleep(0.005)
    return process, int(children.read_text())


def test_a_killed_child_is_a_plain_error(tmp_path):
    process, child = start_long_run(tmp_path)
    os.kill(child, signal.SIGKILL)
    _, error = process.communicate()
    assert error.startswith("kernel-embed: error: a worker process was killed\n")
    assert (process.returncode, error.count("\n"), os.listdir(tmp_path)) == (1, 2, ["in"])


def test_a_child_ends_when_its_parent_is_killed(tmp_path):
    process, _ = start_long_run(tmp_path)
    process.kill()
    # The pipe of standard error closes only when the child has ended too.
    assert process.communicate(timeout=120) == (None, "")
