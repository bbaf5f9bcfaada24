import contextlib
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.support import DATA, every_storage, probe, run, servers

pytestmark = pytest.mark.opt_in

BUILDGRID = """
server:
  - !channel {{address: "127.0.0.1:{port}", insecure-mode: true}}
authorization: {{method: none}}
monitoring: {{enabled: false}}
thread-pool-size: 100
connections:
  - !sql-connection &sql {{connection-string: "{database}"}}
storages:
  - !disk-storage &cas {{path: "{folder}/cas"}}
caches:
  - !lru-action-cache &actions {{storage: *cas, max-cached-refs: 10000}}
schedulers:
  - !sql-scheduler &jobs
    sql: *sql
    storage: *cas
    action-cache: *actions
    assigners: [!priority-age-assigner {{count: 1, interval: 0.1}}]
instances:
  - name: ""
    services:
      - !action-cache {{cache: *actions}}
      - !execution {{scheduler: *jobs}}
      - !cas {{storage: *cas}}
      - !bytestream {{storage: *cas}}
"""


@pytest.fixture
def executor():
    """BuildGrid on PostgreSQL, with one buildbox worker."""
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as running:
        folder, port = Path(name), servers.free_port()
        programs = Path(shutil.which("bgd")).parent
        # PostgreSQL refuses to be root. A user namespace gives it another id, and the same files.
        as_user = ["unshare", "--map-user=nobody"] if os.geteuid() == 0 else []
        run(
            *as_user,
            programs / "initdb",
            "-D",
            folder / "pg",
            "-U",
            "bgd",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-sync",
        )
        postgres = [
            *as_user,
            programs / "postgres",
            "-D",
            folder / "pg",
            "-k",
            folder,
            "-h",
            "",
            "-F",
        ]

        def is_ready():
            return run(programs / "pg_isready", "-h", folder, status=None).returncode == 0

        running.enter_context(servers.serving(postgres, folder / "postgres.log", is_ready))
        database = f"postgresql://bgd@/postgres?host={folder}"
        run("bgd", "migrate", "apply", database)
        (folder / "grid.yml").write_text(
            BUILDGRID.format(port=port, database=database, folder=folder)
        )
        grid = ["bgd", "server", "start", folder / "grid.yml"]
        running.enter_context(
            servers.serving(grid, folder / "grid.log", lambda: servers.is_listening(port))
        )
        worker = [
            *("buildbox-worker", f"--remote=http://127.0.0.1:{port}", "--concurrent-jobs=2"),
            f"--buildbox-run={programs}/buildbox-run-hosttools",
            *("--runner-arg=--disable-localcas", f"--runner-arg=--workspace-path={folder}"),
            *("--platform", "OSFamily=linux", "worker"),
        ]
        running.enter_context(servers.serving(worker, folder / "worker.log"))
        yield f"--remote_executor=grpc://127.0.0.1:{port}"


def test_every_action_runs_remotely(workspace, executor):
    more = """
hsa_code_object(name = "compiled", srcs = ["k.hip"], archs = ["gfx942"])
kernel_map(name = "from_source", srcs = [":compiled"])
"""
    every_storage.add_to(workspace, "remote", more=more, files={"k.hip": DATA / "kernels.hip"})
    flags = [
        executor,
        "--spawn_strategy=remote",
        "--noremote_local_fallback",
        "--experimental_output_paths=strip",
    ]
    spawns = workspace.spawns("//remote:all_maps_probe", "//remote:from_source.manifest", *flags)
    assert {spawn["runner"] for spawn in spawns} == {"remote"}
    assert {"KernelPack", "KernelIndex", "KernelManifest", "HsaCompile"} < {
        s["mnemonic"] for s in spawns
    }
    found = probe.parse(run(workspace.program("remote:all_maps_probe")).stdout)
    probe.assert_holds(found, every_storage.FILES, alignment=4096)


def test_the_local_compiler_can_stay_local(workspace, executor):
    build = """
hsa_code_object(name = "compiled", srcs = ["k.hip"], archs = ["gfx942"])
kernel_map(name = "map", srcs = [":compiled"])
"""
    workspace.package("half_remote", build, {"k.hip": DATA / "kernels.hip"})
    flag = "--modify_execution_info=HsaCompile=+no-remote-exec"
    spawns = workspace.spawns("//half_remote:map.manifest", executor, flag)
    assert [spawn["mnemonic"] for spawn in spawns if spawn["runner"] != "remote"] == ["HsaCompile"]


def test_the_gate_runs_remotely(workspace, executor):
    more = """
load("@rules_kernel_embed//rules:defs.bzl", "kernel_map_test")
kernel_map_test(name = "gate", map = ":all_maps", devices = ["gfx942", "gfx950"])
"""
    every_storage.add_to(workspace, "remote_gate", compression="none", more=more)
    flags = [executor, "--spawn_strategy=remote", "--noremote_local_fallback", "--test_output=all"]
    log = workspace.bazel("test", "//remote_gate:gate", *flags, status=3).stdout
    assert "ok      gfx942" in log and "'scale' on 'gfx950' has no code" in log
