import pytest

from tests.support import every_storage, probe, run

pytestmark = pytest.mark.opt_in
CROSS = "@rules_kernel_embed//examples/cross:windows_x86_64"


@pytest.mark.parametrize("form", ["assembly", "source"])
def test_a_windows_program_finds_its_bytes(workspace, tmp_path, form):
    every_storage.add_to(workspace, "windows", compression="none")
    flags = [
        f"--platforms={CROSS}",
        f"--extra_toolchains={CROSS}_toolchain",
        f"--@rules_kernel_embed//rules:form={form}",
    ]
    workspace.build("//windows:all_maps_probe", *flags)
    environment = {"WINEPREFIX": tmp_path, "WINEDEBUG": "-all"}
    try:
        output = run(
            "wine", workspace.program("windows:all_maps_probe.exe"), env=environment
        ).stdout
    finally:
        run("wineserver", "--kill", env=environment, status=None)
    probe.assert_holds(probe.parse(output), every_storage.FILES, alignment=4096)
