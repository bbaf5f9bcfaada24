"""Every link in the project's Markdown, and every page that its code names, leads somewhere."""

import re

import pytest

from tests.support import ROOT, manual, run, write_files

TRACKED = [
    ROOT / name
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).stdout.split("\0")
    # The released code is frozen, with the names that pages had then.
    if (ROOT / name).is_file() and not name.startswith("tests/released/")
]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    """The anchors that GitHub makes from a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\(([^):]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


@pytest.mark.parametrize("page", [p for p in TRACKED if p.suffix == ".md"], ids=lambda p: p.name)
def test_no_link_is_broken(page):
    assert list(broken_links(page)) == []


def test_a_missing_file_or_heading_is_a_broken_link(tmp_path):
    text = "# A `b`, c\n[1](#a-b-c) [2](#gone) [3](page.md#a-b-c) [4](gone.md)"
    page = write_files(tmp_path, {"page.md": text}) / "page.md"
    assert list(broken_links(page)) == ["#gone", "gone.md"]


def test_code_and_messages_name_pages_that_exist():
    for path in TRACKED:
        for page in re.findall(rb"docs/[\w/]+\.md", path.read_bytes()):
            assert (ROOT / page.decode()).exists(), f"{path} names {page}"


def test_the_readme_lists_every_page():
    index = (ROOT / "README.md").read_text()
    assert [page for page in manual.PAGES[1:] if f"]({page})" not in index] == []
