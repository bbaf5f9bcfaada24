"""Reads a CSV file as people save it."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..errors import InputError
from .nearest import Nearest

# In bytes. The longest string literal that every C++ compiler takes is a little longer.
MAX_CELL = 16000
MAX_FILE = 32 << 20

_SEPARATORS = ",\t;"
# As comments, a spreadsheet's error values would drop a cell or a row in silence.
_HASH = r"#(?!N/A|NAME\?|(?:DIV/0|NULL|NUM|REF|VALUE)!)"


class Row(NamedTuple):
    """`where` is file:line, and `cells` maps each column to its text."""

    where: str
    cells: dict[str, str]


class Table(NamedTuple):
    """`where` is the place of the header."""

    where: str
    columns: list[str]
    rows: list[Row]


def read(data: bytes, origin: str, required: list[str], errors: list[InputError]) -> Table:
    """The sound rows. What is wrong with the others, or with the whole file, joins `errors`."""
    try:
        text = _decode(data, origin)
        separator = max(_SEPARATORS, key=lambda each: _fit(text, each, origin, required))
        records = _records(text, separator, origin)
        where, header = _header(records, separator, origin, required)
        table = Table(where, [name for name in header if name], [])
        for where, record in records:
            try:
                if cells := _cells(record, separator, where, len(header)):
                    table.rows.append(_row(header, cells, where))
            except InputError as error:
                errors.append(error)
    except InputError as error:
        errors.append(error)
        return Table(origin, [], [])
    return table


def _decode(data: bytes, origin: str) -> str:
    if len(data) > MAX_FILE:
        raise InputError(f"is over {MAX_FILE >> 20} MiB", "divide it, if it is a table", origin)
    text = re.sub("\r\n?", "\n", data.decode("utf-8-sig", "surrogateescape"))
    if stray := re.search("[\0\udc80-\udcff]", text):
        line = text.count("\n", 0, stray.start()) + 1
        raise InputError("is no UTF-8 text", "save it as CSV in UTF-8", f"{origin}:{line}")
    return text


def _fit(text: str, separator: str, origin: str, required: list[str]) -> tuple[int, int]:
    """How well the separator divides the header."""
    try:
        names = _header(_records(text, separator, origin), separator, origin, [])[1]
    except InputError:
        return len(required), 0  # Its error is the answer, unless another finds the columns too.
    return sum(name in names for name in required), len(names)


def _records(text: str, separator: str, origin: str) -> Iterator[tuple[str, str]]:
    """The place and the text of each row, without its comments."""
    blank = "[ ]" if separator == "\t" else "[ \t]"
    # Where ; separates and a line has more of them, only the count of cells tells. _cells does that.
    semicolon = r"^[ \t]*;(?=[^\n;]*$)" if separator == ";" else r"(?<![^ \t\n]);"
    marks = re.compile(
        rf'(?:^|(?<={separator})|(?<=\*/)){blank}*(?P<quoted>"[^"]*(?:""[^"]*)*(?P<closed>")?)'
        r"|(?P<block>/\*.*?(?:(?P<ended>\*/)|\Z))"
        rf"|(?:{_HASH}|(?<!:)//|{semicolon}|\Asep=(?=.$))[^\n]*"
        r"|(?P<end>\n|\Z)",
        re.M | re.S,
    )
    pieces: list[str] = []
    line = first_line = 1
    position = 0
    for mark in marks.finditer(text):
        pieces += [text[position : mark.start()], mark["quoted"] or ""]
        position = mark.end()
        if (mark["quoted"] and not mark["closed"]) or (mark["block"] and not mark["ended"]):
            what = "quote" if mark["quoted"] else "/* comment"
            raise InputError(f"has a {what} that never ends", "close it", f"{origin}:{line}")
        line += mark[0].count("\n")
        if mark["end"] is not None:
            yield f"{origin}:{first_line}", "".join(pieces)
            pieces, first_line = [], line
        elif mark["block"] and len(pieces) == 2 and not pieces[0].strip():
            first_line = line


def _cells(record: str, separator: str, where: str, count: int) -> list[str]:
    """A record's cells, or none if it is blank or a comment. `count` is the header's, if known."""
    too_long = InputError(f"has a cell of over {MAX_CELL} bytes", "shorten it", where)
    try:
        raw = next(csv.reader([record], delimiter=separator), [])
    except csv.Error:
        raise too_long from None
    cells = [cell.strip() for cell in raw]
    if separator == ";" and len(cells) != count:
        start, is_long = record.lstrip()[:2], 0 < count < len(cells)
        if start == "; ":
            return []
        if is_long and raw[count - 1].endswith((" ", "\t")):
            del cells[count:]  # A comment follows the row.
        elif is_long and start[0] == ";" and any(cells[count:]):
            return []  # The row is commented out.
    if any(len(cell.encode()) > MAX_CELL for cell in cells):
        raise too_long
    return cells if any(cells) else []


def _header(
    records: Iterator[tuple[str, str]], separator: str, origin: str, required: list[str]
) -> tuple[str, list[str]]:
    for where, record in records:
        if names := _cells(record, separator, where, 0):
            break
    else:
        raise InputError("has no header", "name the columns in its first row", f"{origin}:1")
    seen = set()
    for name in filter(None, names):
        if name in seen:
            raise InputError(f"has the column '{name}' twice", "rename one", where)
        seen.add(name)
    if missing := [name for name in required if name not in seen]:
        nearest = Nearest(seen).to(missing[0])
        raise InputError(
            f"has no column {' or '.join(map(repr, missing))}; the nearest is '{nearest}'",
            "name the columns in the first row, and start any line above it with #",
            where,
        )
    return where, names


def _row(header: list[str], cells: list[str], where: str) -> Row:
    if absent := [name for name in header[len(cells) :] if name]:
        raise InputError(
            f"is short: it has {len(cells)} cells, and none for '{absent[0]}'",
            "give each column a cell, and quote one that holds #, // or ;",
            where,
        )
    for number, cell in enumerate(cells):
        if cell and not (number < len(header) and header[number]):
            raise InputError(
                f"has '{cell}' in cell {number + 1}, where the header names no column",
                "name the column, or quote a cell that holds the separator",
                where,
            )
    return Row(where, {name: cell for name, cell in zip(header, cells) if name})
