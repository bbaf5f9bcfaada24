"""C++ names for a map. tools/update_generated copies the reserved ones to Starlark."""

from __future__ import annotations

import os

from ..errors import InputError
from ..model import encode
from ..pack import layout

# The version of the runtime's ABI. It is part of every map's symbols, as of the runtime's.
ABI = 2

# No part of a name can be one of these: keywords, and macros that compilers define.
KEYWORDS = """
alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t
class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue
decltype default delete do double dynamic_cast else enum explicit export extern false float for friend
goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private
protected public register reinterpret_cast requires return short signed sizeof static static_assert
static_cast struct switch template this thread_local throw true try typedef typeid typename typeof union
unsigned using virtual void volatile wchar_t while xor xor_eq
i386 linux unix
""".split()

# Nor can its first part be one of these. What the C library has taken, only a compiler knows.
GLOBAL_NAMES = ["kernel_embed", "main", "std"]

# What a map's header brings in of the C library, by way of <string>.
_HEADERS = "".join(
    f"#include <{name}.h>\n"
    for name in ("ctype", "errno", "locale", "stdint", "stdio", "stdlib", "string", "wchar")
)


def identifier(name: str) -> str:
    cleaned = "".join(c if c.isascii() and c.isalnum() else "_" for c in name)
    return "_" + cleaned if cleaned[:1].isdigit() else cleaned


def unique_name(text: str) -> str:
    return f"ke_{layout.content_id(encode(f'{ABI} {text}')):016x}"


def check_namespace(namespace: str) -> _Claim:
    """Checks all that needs no compiler."""
    return _Claim("the namespace", namespace, "--namespace", namespace.split("::"))


class checked:
    """Checks a map's names. The machine's compiler, if it has one, is asked while the block runs."""

    def __init__(self, namespace: str, c_function: str = "") -> None:
        self._claims = [check_namespace(namespace)]
        if c_function:
            self._claims.append(_Claim("the C function", c_function, "--c-function", [c_function]))
            if c_function == namespace.partition("::")[0]:
                raise self._claims[1].refusal("is the namespace too")
            if c_function == "restrict" or c_function.startswith("kernel_embed_"):
                raise self._claims[1].refusal("has a name that C or the runtime has taken")
            # A function of ours would take the place of the library's, whatever header declares that.
            call = f'extern "C" int {c_function}();\nint main() {{ return {c_function}(); }}\n'
            import tempfile

            with tempfile.TemporaryDirectory() as folder:
                if _Probe(call, "-fno-builtin", "-o", f"{folder}/probe").compiles():
                    raise self._claims[1].refusal("has a name that libc has taken")

    def __enter__(self) -> None:
        self._probe = _Probe(_HEADERS + "".join(claim.code for claim in self._claims))

    def __exit__(self, *_: object) -> None:
        # A compiler that cannot take the headers alone tells nothing. The real one then will.
        if not self._probe.compiles() and _Probe(_HEADERS).compiles():
            for claim in self._claims:
                if not _Probe(_HEADERS + claim.code).compiles():
                    raise claim.refusal("has a name that libc has taken")


class _Claim:
    def __init__(self, what: str, name: str, flag: str, parts: list[str]) -> None:
        self._subject, self._flag = f"{what} '{name}'", flag
        for part in parts:
            if not (part.isascii() and part.isidentifier()):
                raise self.refusal("is no C++ name")
            if part in KEYWORDS:
                raise self.refusal(f"holds '{part}', a C++ keyword or common macro")
        if parts[0] in GLOBAL_NAMES:
            raise self.refusal(
                f"starts with '{parts[0]}', a name that C++ or the runtime has taken"
            )
        self.code = f"#if {is_macro(name)}\n#error\n#endif\nnamespace {name} {{}}\n"

    def refusal(self, cause: str) -> InputError:
        return InputError(f"{self._subject} {cause}", f"choose another with {self._flag}")


def is_macro(name: str) -> str:
    """A condition for the preprocessor."""
    return " || ".join(f"defined({part})" for part in name.split("::"))


class _Probe:
    """Through the shell, since $CXX may hold flags. subprocess would take as long to import."""

    def __init__(self, code: str, *flags: str) -> None:
        self._pid = 0
        if os.name == "posix":
            script = 'exec >/dev/null 2>&1; printf %s "$0" | ${CXX:-c++} -std=c++17 "$@" -xc++ -'
            arguments = ["sh", "-c", script, code, *(flags or ["-fsyntax-only"])]
            self._pid = os.posix_spawn("/bin/sh", arguments, os.environ)

    def compiles(self) -> bool:
        return bool(self._pid) and os.waitpid(self._pid, 0)[1] == 0
