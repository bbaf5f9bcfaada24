"""Optional C and C++ names for each file of a map: xxd-style arrays, and accessor functions."""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple

from ..errors import InputError, InputErrors
from ..model import Entry, encode
from . import names, quoted

DEFAULT_LENGTH_TYPE = "unsigned int"
# The size of each type in bytes. 0 means the size of a pointer on the target.
LENGTH_TYPES = {
    **dict.fromkeys(("unsigned int", "int", "uint32_t", "int32_t"), 4),
    **dict.fromkeys(("uint64_t", "int64_t", "unsigned long long"), 8),
    "size_t": 0,
}


class Naming(NamedTuple):
    """The attributes of the same names in docs/reference/rules.md. An empty template generates nothing."""

    symbols: str = ""
    length_symbols: str = ""
    length_type: str = DEFAULT_LENGTH_TYPE
    accessors: str = ""


class Array(NamedTuple):
    """The names of a file's array and of its length. Both may start with a C++ namespace."""

    name: str
    length: str
    entry: Entry


class PerFile:
    """The names of a map's own entries. None may clash with `function` or `c_function`."""

    def __init__(
        self, naming: Naming, entries: list[Entry], accessor: str, function: str, c_function: str
    ) -> None:
        namespace = accessor.rpartition("::")[0]
        taken = [namespace.partition("::")[0], f"{namespace}::{function}", c_function]
        self._accessor = accessor
        self.naming = naming
        self.arrays: list[Array] = []
        self._accessors: list[tuple[str, Entry]] = []
        self._owners = dict.fromkeys(taken, "the map itself")
        self._errors: list[InputError] = []
        for entry in entries:
            if naming.symbols:
                array = self._claim(naming.symbols, entry, "symbols")
                length = self._claim(
                    naming.length_symbols or f"{naming.symbols}_len", entry, "symbols"
                )
                self.arrays.append(Array(array, length, entry))
            if naming.accessors:
                name = self._claim(f"{namespace}::{naming.accessors}", entry, "accessors")
                self._accessors.append((name.rpartition("::")[2], entry))
        if self._errors:
            raise InputErrors(self._errors)

    def _claim(self, template: str, entry: Entry, attribute: str) -> str:
        name = _expand(template, entry.key)
        fault = names.symbol_fault(name)
        if not fault and name in self._owners:
            fault = f"is already used by {self._owners[name]}"
        self._owners.setdefault(name, entry.origin)
        # A file's array and its length have the same fault, so report only one error per file.
        if fault and not (self._errors and self._errors[-1].file == entry.origin):
            fix = f"rename a file, or give `{attribute}` a template with a prefix or with {{key}}"
            self._errors.append(InputError(f"its name '{name}' {fault}", fix, entry.origin))
        return name

    def declarations(self) -> str:
        """Returns the declarations that go at the end of the map's header."""
        if not (self.arrays or self._accessors):
            return ""
        namespace, _, unique = self._accessor.rpartition("::")
        lines = ["", f"#ifndef {unique}_FILES_H_", f"#define {unique}_FILES_H_"]
        if self.arrays:
            lines += ["", "#include <stddef.h>", "#include <stdint.h>", ""]
            lines += self._variables()
        if self._accessors:
            lines += ["", "#ifdef __cplusplus", f"namespace {namespace} {{"]
            lines.append(f"inline namespace {unique}_files {{")
            lines += [
                f"KERNEL_EMBED_LOCAL inline ::kernel_embed::Blob {name}() noexcept {{ "
                f"return *{unique}::kernels().find({quoted(encode(entry.key))}); }}"
                for name, entry in self._accessors
            ]
            lines += ["}", "}", "#endif"]
        return "\n".join([*lines, "", "#endif", ""])

    def _variables(self) -> list[str]:
        variables = [(a.name, "unsigned char", "[]") for a in self.arrays]
        variables += [(a.length, self.naming.length_type, "") for a in self.arrays]
        in_c = [
            f"extern const {type} {name}{end};" for name, type, end in variables if "::" not in name
        ]
        in_cpp = [
            f"namespace {scope} {{ extern const {type} {name}{end}; }}"
            for (scope, _, name), type, end in ((n.rpartition("::"), t, e) for n, t, e in variables)
            if scope
        ]
        opening = ["#ifdef __cplusplus", 'extern "C" {', "#endif"]
        return [*opening, *in_c, "#ifdef __cplusplus", "}", *in_cpp, "#endif"]

    def assembly(self) -> str:
        """Returns calls to the macros in templates/incbin.S.tpl."""
        directive = {4: ".long", 8: ".quad", 0: ".dc.a"}[LENGTH_TYPES[self.naming.length_type]]
        lines = [
            f"  embedded_array {linker_name(name)}, {entry.extent.offset}, {entry.extent.size}"
            for name, _, entry in self.arrays
        ]
        lines += [
            f"  embedded_length {linker_name(length)}, {directive}, {entry.extent.size}"
            for _, length, entry in self.arrays
        ]
        return "".join(f"{line}\n" for line in lines)


def check(naming: Naming, is_plain: bool) -> None:
    """Validates `naming`. `is_plain` means that the map is neither compressed nor in side-cars."""
    if naming.symbols and not is_plain:
        raise InputError(
            "`symbols` point at the files' raw bytes, which a compressed or side-car map "
            "does not link into the binary",
            "use `accessors` (--accessors), which work with any storage",
        )
    if not naming.symbols and (naming.length_symbols or naming.length_type != DEFAULT_LENGTH_TYPE):
        raise InputError(
            "`length_symbols` and `length_type` only apply together with `symbols`",
            "set `symbols` (--symbols) too",
        )
    if naming.length_type not in LENGTH_TYPES:
        fix = f"choose from: {', '.join(LENGTH_TYPES)}"
        raise InputError(f"`length_type` is '{naming.length_type}', which is not supported", fix)
    for template in filter(None, (naming.symbols, naming.length_symbols, naming.accessors)):
        has_scope = "::" in template and template == naming.accessors
        if has_scope or not re.fullmatch(
            r"(?:\w+::)*(?:\w|\{(?:stem|name|key)\})+", template, re.A
        ):
            fix = "use letters, digits, underscores and {stem}, {name} or {key}; symbols may start with a namespace"
            raise InputError(f"'{template}' is not a valid name template", fix)


def _expand(template: str, key: str) -> str:
    """Fills in a name template for a key.

    As in xxd, each character that is not allowed in a C name becomes an underscore, and a leading
    digit gets two underscores before it.
    """
    name = posixpath.basename(key)
    values = {"stem": posixpath.splitext(name)[0], "name": name, "key": key}
    scope, colons, own = template.rpartition("::")
    cleaned = re.sub(rb"\W", b"_", encode(own.format(**values))).decode()
    return scope + colons + ("__" if cleaned[:1].isdigit() else "") + cleaned


def linker_name(name: str) -> str:
    """Returns a variable's symbol, mangled under the Itanium C++ ABI if it is in a namespace."""
    if "::" not in name:
        return name
    return "_ZN" + "".join(f"{len(part)}{part}" for part in name.split("::")) + "E"
