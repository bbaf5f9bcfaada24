"""Reads a CSV file as people save it."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from .. import suggest
from ..errors import InputError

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


def _marks(separator: str) -> re.Pattern[str]:
    """Matches what decides where a row's text ends: a quoted cell, a comment or a line's end."""
    blank = "[ ]" if separator == "\t" else "[ \t]"
    cell_start = rf"(?:^|(?<={separator})|(?<=\*/)){blank}*"
    quoted_cell = r'(?P<quoted>"[^"]*(?:""[^"]*)*(?P<quote_closed>")?)'
    block_comment = r"(?P<block>/\*.*?(?:(?P<block_closed>\*/)|\Z))"
    slashes = r"(?<!:)//"  # After a colon they are part of an address.
    # Where ; separates and a line has more of them, only the count of cells tells. _cells does that.
    semicolon = r"^[ \t]*;(?=[^\n;]*$)" if separator == ";" else r"(?<![^ \t\n]);"
    excel_hint = r"\Asep=(?=.$)"
    line_comment = rf"(?:{_HASH}|{slashes}|{semicolon}|{excel_hint})[^\n]*"
    line_end = r"(?P<end>\n|\Z)"
    choices = [cell_start + quoted_cell, block_comment, line_comment, line_end]
    return re.compile("|".join(choices), re.MULTILINE | re.DOTALL)


def _records(text: str, separator: str, origin: str) -> Iterator[tuple[str, str]]:
    """The place and the text of each row, without its comments."""
    pieces: list[str] = []
    line = first_line = 1
    position = 0
    for mark in _marks(separator).finditer(text):
        if mark["quoted"] and not mark["quote_closed"]:
            raise InputError("has a quote that never ends", "close it", f"{origin}:{line}")
        if mark["block"] and not mark["block_closed"]:
            raise InputError("has a /* comment that never ends", "close it", f"{origin}:{line}")
        before = text[position : mark.start()]
        starts_the_row = not pieces and not before.strip()
        pieces += [before, mark["quoted"] or ""]
        position = mark.end()
        line += mark[0].count("\n")
        if mark["end"] is not None:
            yield f"{origin}:{first_line}", "".join(pieces)
            pieces, first_line = [], line
        elif mark["block"] and starts_the_row:
            first_line = line  # The row itself begins where the comment ends.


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
        raise InputError(
            f"has no column {' or '.join(map(repr, missing))}{suggest.hint(missing[0], seen)}",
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
