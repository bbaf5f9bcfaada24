"""Packages for the opt-in suites, kept in the cache folder of tools/setup/common.sh."""

import os
import sys
import zipfile
from pathlib import Path

from tests.support import run


def folder_for(requirement):
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    cache = Path(os.environ.get("KERNEL_EMBED_CACHE") or home / "rules_kernel_embed")
    folder = cache / "real-files" / requirement.replace("==", "-")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def wheel(requirement, *flags):
    folder = folder_for(requirement)
    if not any(folder.glob("*.whl")):
        download = ["download", "--no-deps", "--only-binary=:all:", f"--dest={folder}", *flags]
        run(sys.executable, "-m", "pip", *download, requirement)
    return next(folder.glob("*.whl"))


def unpacked(requirement, *flags):
    """A wheel's files. Nothing in it is run."""
    folder = folder_for(requirement)
    if not (folder / "files").exists():
        with zipfile.ZipFile(wheel(requirement, *flags)) as archive:
            archive.extractall(folder / "partial")
        (folder / "partial").rename(folder / "files")
    return folder / "files"


def installed(requirement):
    """A folder for PYTHONPATH, with a package and all that it needs."""
    folder = folder_for(requirement)
    if not (folder / "site").exists():
        run(
            sys.executable,
            "-m",
            "pip",
            "install",
            "--upgrade",
            f"--target={folder}/partial",
            requirement,
        )
        (folder / "partial").rename(folder / "site")
    return folder / "site"
