"""The release workflow's own steps. `gh` is a double that checks that its files exist."""

import json
import os
import shutil

import yaml

from kernel_embed import __version__
from tests.support import ROOT, run, write_files

JOBS = yaml.safe_load((ROOT / ".github/workflows/release.yml").read_text())["jobs"]
GH = '#!/bin/sh\nshift 5\nexec ls "$@"\n'


def test_the_release_has_the_archive_that_the_registry_names_and_the_wheel(
    repository, from_wheel, tmp_path
):
    checkout = shutil.copytree(repository, tmp_path / "checkout")
    (write_files(tmp_path / "bin", {"gh": GH}) / "gh").chmod(0o755)
    archive, python, publish = (step["run"] for step in JOBS["release"]["steps"] if "run" in step)
    assert python == "pipx run build --outdir pypi"
    built = {path.name: path for path in from_wheel.parent.glob("kernel_embed-*")}
    write_files(checkout / "pypi", built)

    def step(script, tag=f"v{__version__}", **options):
        environment = {"GITHUB_REF_NAME": tag, "PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
        return run("bash", "-ec", script, cwd=checkout, env=environment, **options).stdout

    step(archive)
    published = [os.path.basename(path) for path in step(publish).split()]
    template = json.loads((ROOT / ".bcr/source.template.json").read_text())["url"]
    assert sorted(published) == sorted(
        [*built, os.path.basename(template).format(VERSION=__version__)]
    )
    step(publish, "v99.0", status=2)
    assert JOBS["registry"]["needs"] == JOBS["pypi"]["needs"] == "release"
