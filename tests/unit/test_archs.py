import pytest

from kernel_embed import arch
from kernel_embed.errors import InputError
from tests.support.matching import CASES


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.device)
def test_which_code_runs_and_is_wanted(case):
    device = arch.Target(case.device)
    for target, mark in case.targets:
        assert bool(arch.rank(arch.Target(target), device)[0]) == (mark == ""), target
        assert arch.is_wanted((target,), [device]) == (mark != "!"), target


@pytest.mark.parametrize(
    ("pasted", "devices"),
    [
        (" ; ", []),
        ("GFX950;gfx942  gfx942,", ["gfx942", "gfx950"]),
        ("8.0 9.0+PTX SM90 sm_90a compute_80", ["sm_80", "sm_90"]),
        ("gfx9-4-generic", ["gfx942", "gfx950"]),
        ("gfx90a:XNACK-:sramecc+", ["gfx90a:sramecc+:xnack-"]),
        ("new:gfx1300,new:sm_130", ["gfx1300", "sm_130"]),
    ],
)
def test_device_lists_as_people_paste_them(pasted, devices):
    assert arch.parse_devices(pasted) == devices


@pytest.mark.parametrize(
    ("typo", "message"),
    [
        ("gfx924", "nearest is 'gfx942'"),
        ("gxf950", "nearest is 'gfx950'"),
        ("gfx1300", "new:gfx1300"),
        ("new:banana", "no known architecture"),
        ("gfx942:xnak-", "xnack-"),
        ("gfx942:xnack-:xnack+", "twice"),
        ("gfx1100:xnack-", "write 'gfx1100'"),
        (":", "no known architecture"),
    ],
)
def test_typos_are_refused(typo, message):
    with pytest.raises(InputError, match=message):
        arch.parse_devices(typo)
