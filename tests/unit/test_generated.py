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


def test_the_reference_spells_out_the_attributes_that_a_macro_passes_on():
    def attributes(rule):
        page = (ROOT / "docs/reference/rules.md").read_text()
        section = page.partition(f"### {rule}\n")[2].partition("\n### ")[0]
        return set(re.findall(r"(?m)^\| `(\w+)`", section))

    assert attributes("kernel_map") - attributes("embedded_hsa_library") == {"deps", "data_srcs"}
