"""The kernel_embed_toolchain rule."""

load("@rules_python//python:py_runtime_info.bzl", "PyRuntimeInfo")
load(":providers.bzl", "KernelEmbedToolchainInfo")
load(":workers.bzl", "WorkersInfo")

visibility("//rules/...")

_PYTHON = Label("@rules_python//python:toolchain_type")

_FROM_PATH = """%s: the Python toolchain takes its interpreter from PATH, but the generator's actions run without PATH.
Register a hermetic Python with rules_python, or declare an interpreter just for the generator, in a BUILD file:

load("@rules_kernel_embed//rules:toolchain.bzl", "kernel_embed_toolchain")
load("@rules_python//python:py_runtime.bzl", "py_runtime")
py_runtime(name = "python", interpreter_path = "/usr/bin/python3", python_version = "PY3")
kernel_embed_toolchain(name = "generator", python = ":python")
toolchain(name = "toolchain", toolchain = ":generator", toolchain_type = "@rules_kernel_embed//rules:toolchain_type")

Then give that last target to register_toolchains() or --extra_toolchains. See docs/guides/setup.md."""

def _current_python_impl(ctx):
    return [ctx.toolchains[_PYTHON].py3_runtime]

# This is a separate rule so that the interpreter is resolved for the platform that runs the actions.
current_python = rule(implementation = _current_python_impl, toolchains = [_PYTHON])

# The generator needs little of a Python installation, and every input file slows down every action. These
# lists name what to leave out, so that an installation with an unknown layout is kept whole.
_UNUSED_FOLDERS = ("include/", "share/", "lib/itcl", "lib/pkgconfig/", "lib/tcl", "lib/thread", "lib/Tix", "lib/tk")
_UNUSED_MODULES = {name: None for name in """
__hello__ __phello__ __pycache__ _aix_support _asyncio _codecs_cn _codecs_hk _codecs_iso2022 _codecs_jp _codecs_kr
_codecs_tw _crypt _ctypes _ctypes_test _curses _curses_panel _dbm _decimal _elementtree _gdbm _lsprof _markupbase
_multibytecodec _multiprocessing _osx_support _posixshmem _pydatetime _pydecimal _pyio _pyrepl _sqlite3 _ssl
_statistics _strptime _testbuffer _testcapi _testclinic _testimportmultiple _testinternalcapi _testmultiphase
_testsinglephase _tkinter _uuid _xxinterpchannels _xxsubinterpreters _xxtestfuzz _zoneinfo aifc antigravity asyncio
audioop bdb cProfile calendar cgi cgitb chunk cmath cmd code colorsys compileall concurrent configparser crypt ctypes
curses dbm decimal distutils doctest email ensurepip fileinput fractions ftplib getopt getpass graphlib html http
idlelib imaplib imghdr lib2to3 logging mailbox mailcap mimetypes modulefinder multiprocessing netrc nis nntplib
optparse ossaudiodev pdb pickletools pipes plistlib poplib profile pstats py_compile pyclbr pydoc pydoc_data pyexpat
quopri readline rlcompleter sched secrets shelve site-packages smtplib sndhdr socketserver spwd sqlite3 ssl statistics
sunau symtable syslog tabnanny telnetlib termios test this timeit tkinter tomllib trace tty turtle turtledemo unittest
uu uuid venv wave webbrowser wsgiref xdrlib xml xmlrpc xxlimited xxlimited_35 xxsubtype zipapp zoneinfo
""".replace("\n", " ").split(" ")}
_USED_ENCODINGS = ("__init__", "aliases", "ascii", "cp437", "cp1252", "latin_1", "utf_")

def _is_used(path):
    """Whether the generator may need a file, whose `path` is relative to the Python installation."""
    if not path.startswith("lib/python3"):
        return not path.startswith(_UNUSED_FOLDERS)
    first, _, rest = path.split("/", 2)[-1].removeprefix("lib-dynload/").partition("/")
    return rest.startswith(_USED_ENCODINGS) if first == "encodings" else first.partition(".")[0] not in _UNUSED_MODULES

def _used_files(python):
    if not python.interpreter:
        return []
    installation = python.interpreter.dirname.removesuffix("/bin") + "/"
    return [file for file in python.files.to_list() if _is_used(file.path.removeprefix(installation))]

def _kernel_embed_toolchain_impl(ctx):
    python = ctx.attr.python[PyRuntimeInfo]
    if python.interpreter and python.interpreter.basename in ("py3wrapper.sh", "runtime_env_toolchain_interpreter.sh"):
        fail(_FROM_PATH % ctx.label)
    info = KernelEmbedToolchainInfo(
        executable = python.interpreter or python.interpreter_path,
        # These options ignore PYTHON* variables, site packages and the locale, and write no bytecode.
        arguments = ["-I", "-S", "-B", "-X", "utf8", ctx.file._main],
        tools = [depset([ctx.file._main] + ctx.files._sources + _used_files(python))],
        zstd_helper = ctx.attr.zstd_helper and ctx.attr.zstd_helper[DefaultInfo].files_to_run,
        supports_workers = ctx.attr._workers[WorkersInfo].are_usable,
    )
    return [platform_common.ToolchainInfo(kernel_embed = info)]

kernel_embed_toolchain = rule(
    doc = """Declares a toolchain that runs the generator. Register it with the toolchain type `//rules:toolchain_type`.

rules_kernel_embed registers such a toolchain by default. Declare your own only to use another Python
interpreter or zstd helper.""",
    implementation = _kernel_embed_toolchain_impl,
    attrs = {
        "python": attr.label(
            doc = "The `py_runtime` that runs the generator, which needs Python 3.9 or later. The default is the runtime of the registered Python toolchain.",
            default = "//rules/private/toolchains:current_python",
            cfg = "exec",
            providers = [PyRuntimeInfo],
        ),
        "zstd_helper": attr.label(
            doc = "A program to use instead of `//tools:zstd_helper`, such as a prebuilt copy of it for the execution platform.",
            executable = True,
            cfg = "exec",
            allow_files = True,
        ),
        "_main": attr.label(default = "//tools:action_main.py", allow_single_file = True),
        "_sources": attr.label(default = "//tools:generator_sources"),
        "_workers": attr.label(default = "//rules/private/toolchains:workers"),
    },
)
