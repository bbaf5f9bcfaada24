import re

import pytest

import kernel_embed
from generated import files
from tests.support import ROOT


@pytest.mark.parametrize(("name", "text"), files().items(), ids=list(files()))
def test_is_up_to_date(name, text):
    assert (ROOT / name).read_text() == text, "run tools/update_generated"


def test_the_module_and_the_package_have_one_version():
    assert (
        f'version = "{kernel_embed.__version__}"'
        in (ROOT / "MODULE.bazel").read_text().partition(")")[0]
    )


def test_links_and_messages_name_files_that_exist():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\(([^)#:]+)[^)]*\)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
    for folder in ("rules", "tools"):
        for path in (ROOT / folder).rglob("*"):
            for page in re.findall(rb"docs/\w+\.md", path.read_bytes() if path.is_file() else b""):
                assert (ROOT / page.decode()).exists(), f"{path.name} names {page}"
