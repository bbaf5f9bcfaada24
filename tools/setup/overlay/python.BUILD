"""conda-forge's Python as a toolchain, in place of the one that rules_python downloads."""

load("//python:defs.bzl", "py_runtime", "py_runtime_pair")

py_runtime(
    name = "runtime",
    files = glob(
        [
            "lib/libcrypto.so.*",
            "lib/libz.so.*",
            "lib/python3.12/**/*.py",
            "lib/python3.12/lib-dynload/*.so",
        ],
        exclude = ["lib/python3.12/%s/**" % package for package in ("ensurepip", "idlelib", "lib2to3", "site-packages", "test", "tkinter", "turtledemo")],
    ),
    interpreter = "bin/python3.12",
    python_version = "PY3",
    stub_shebang = "#!@PREFIX@/bin/python3.12",
)

py_runtime_pair(
    name = "runtimes",
    py3_runtime = ":runtime",
)

toolchain(
    name = "toolchain",
    toolchain = ":runtimes",
    toolchain_type = "@bazel_tools//tools/python:toolchain_type",
)
