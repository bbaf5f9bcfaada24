"""inspect, diff, check, extract, Python and a map's sources, on libraries that hold no map."""

import json

import kernel_embed as api
from tests.support import DATA, kernel_embed, libraries, read_files, write_files
from tests.support.libraries import TEMPLATE, cuda, hip, kernel, shared

CUDA_GAP = DATA / "libraries/libcuda_gap.so"
SCALE, SHIFT = kernel("scale"), kernel("shift")


def test_inspect_extract_check_and_open(tmp_path):
    entries = json.loads(kernel_embed("inspect", CUDA_GAP, "--json").stdout)["entries"]
    assert [(e["key"], e["archs"], e["kernels"][0]["name"]) for e in entries] == [
        ("libcuda_gap.so/0", ["sm_100"], "scale"),
        ("libcuda_gap.so/1", ["sm_100a"], "shift"),
    ]
    kernel_embed("extract", CUDA_GAP, "-o", tmp_path)
    kernels = api.open(CUDA_GAP)
    assert read_files(tmp_path) == {blob.key: blob.data for blob in kernels}
    assert api.open(tmp_path / "libcuda_gap.so/1").names() == ["shift"]
    assert kernels.resolve("scale", "sm_103") and not kernels.resolve("shift", "sm_103")
    kernel_embed("check", CUDA_GAP, "--devices=B200")
    assert (
        "'shift' on 'sm_103'" in kernel_embed("check", CUDA_GAP, "--devices=B300", status=1).stdout
    )


def test_each_copy_of_a_kernel_must_run(tmp_path):
    library = shared(hip(TEMPLATE + SCALE, "gfx942", "gfx950"), hip(TEMPLATE, "gfx942"))
    path = write_files(tmp_path, {"lib.so": library}) / "lib.so"
    assert api.open(path).resolve("_Z6sharedILi1EEvPf", "gfx942").blob.key == "lib.so/0"
    kernel_embed("check", path, "--devices=gfx942")
    text = kernel_embed("check", path, "--devices=gfx950", status=1).stdout
    assert "has a copy in lib.so/1 that cannot run" in text


def test_a_new_source_file_or_new_code_breaks_no_caller(tmp_path):
    def library(*texts):
        return shared(*(hip(text, "gfx942") for text in texts))

    files = {
        "old.so": library(SCALE, SHIFT),
        "new.so": library(kernel("first"), kernel("scale", body="*p *= p[3];"), SHIFT),
        "bad.so": library(SHIFT, kernel("scale", "float* p, int n")),
    }
    write_files(tmp_path, files)

    def run(*arguments, status=0):
        return kernel_embed(*arguments, cwd=tmp_path, status=status).stdout

    text = run("diff", "old.so", "new.so", status=1)
    assert "1 added, 0 removed, 1 changed" in text and "shift" not in text
    assert run("diff", "old.so", "new.so", "--breaks") == "0 change(s) would break a caller\n"
    assert "argument #1 added" in run("diff", "old.so", "bad.so", "--breaks", status=1)
    (found,) = json.loads(run("diff", "new.so", "old.so", "--breaks", "--json", status=1))["breaks"]
    assert (found["subject"], found["cause"]) == ("first", "a kernel is gone")
    run("check", "old.so", "--baseline=b.json", "--update")
    run("check", "new.so", "--baseline=b.json")
    run("check", "bad.so", "--baseline=b.json", status=1)


def test_objects_and_archives_as_a_maps_sources(tmp_path):
    objects = {"shift.o": hip(SHIFT, "gfx942"), "other.o": hip(kernel("other"), "gfx950")}
    write_files(tmp_path, {"scale.o": cuda(SCALE, "sm_90"), "lib.a": libraries.archive(objects)})
    kernel_embed("embed", "--name=k", "--archs=H100,MI300X", "scale.o", "lib.a", cwd=tmp_path)
    kernels = api.open(tmp_path / "k.o")
    assert [(blob.key, blob.format) for blob in kernels] == [
        ("lib.a/shift.o", "bundle"),
        ("scale.o", "fatbin"),
    ]
    write_files(tmp_path, {"loaded": kernels.resolve("scale", "sm_90").blob.data})
    assert api.open(tmp_path / "loaded")[0].format == "fatbin"
