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
