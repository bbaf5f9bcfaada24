"""Reads a CSV file, whether it was written by hand or saved from a spreadsheet."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from .. import suggest
from ..errors import InputError

# Limits in bytes. MAX_CELL is just under the longest string literal that every C++ compiler accepts.
MAX_CELL = 16000
MAX_FILE = 32 << 20

_SEPARATORS = ",\t;"
# Reading a spreadsheet's error value as a comment would silently drop a cell or a row. The commonest
# values count wherever they stand. Any other, such as #SPILL! or #NOM?, must be a whole cell, since
# a real comment such as "#NOTE! ..." starts in the same way.
_COMMON_ERROR_VALUE = r"#(?:N/A|NAME\?|(?:DIV/0|NULL|NUM|REF|VALUE)!)"
_CAPITAL = "[A-ZÀ-ÞА-Я]"
_ERROR_VALUE = (
    rf"#(?:{_CAPITAL}/{_CAPITAL}|[¡¿]?{_CAPITAL}(?:{_CAPITAL}|[0-9/_])+[!?]|NV|GETTING_DATA)"
)


class Row(NamedTuple):
    """A table's row. `where` is its file:line, and `cells` maps each column to its text."""

    where: str
    cells: dict[str, str]


class Table(NamedTuple):
    """A parsed CSV file. `where` is the file:line of its header."""

    where: str
    columns: list[str]
    rows: list[Row]
    warnings: list[str]


def read(data: bytes, origin: str, required: list[str], errors: list[InputError]) -> Table:
    """Returns the valid rows. Problems with other rows, or with the whole file, go in `errors`."""
    try:
        text = _decode(data, origin)
        separator = max(_SEPARATORS, key=lambda each: _fit(text, each, origin, required))
        warnings: list[str] = []
        records = _records(text, separator, origin, warnings)
        where, header = _header(records, separator, origin, required)
        table = Table(where, [name for name in header if name], [], warnings)
        firsts: dict[tuple[str, ...], str] = {}
        for where, record in records:
            try:
                if cells := _cells(record, separator, where, len(header)):
                    table.rows.append(_row(header, cells, where))
                    first = firsts.setdefault(tuple(table.rows[-1].cells.values()), where)
                    if first != where:
                        warnings.append(f"{where}: repeats the row at {first}")
            except InputError as error:
                errors.append(error)
    except InputError as error:
        errors.append(error)
        return Table(origin, [], [], [])
    return table


def _decode(data: bytes, origin: str) -> str:
    if len(data) > MAX_FILE:
        raise InputError(
            f"is larger than {MAX_FILE >> 20} MiB",
            "if it really is a table, split it into several files",
            origin,
        )
    text = re.sub("\r\n?", "\n", data.decode("utf-8-sig", "surrogateescape"))
    if stray := re.search("[\0\udc80-\udcff]", text):
        line = text.count("\n", 0, stray.start()) + 1
        raise InputError("is not UTF-8 text", "save it as CSV in UTF-8", f"{origin}:{line}")
    return text


def _fit(text: str, separator: str, origin: str, required: list[str]) -> tuple[int, int]:
    """Scores how well the separator splits the header."""
    try:
        names = _header(_records(text, separator, origin, []), separator, origin, [])[1]
    except InputError:
        # Prefer this separator, so that its error is reported, unless another finds all the columns.
        return len(required), 0
    return sum(name in names for name in required), len(names)


def _marks(separator: str) -> re.Pattern[str]:
    """Matches what decides where a row's text ends: a quoted cell, a comment or a line's end."""
    blank = "[ ]" if separator == "\t" else "[ \t]"
    cell_start = rf"(?:^|(?<={separator})|(?<=\*/)){blank}*"
    quoted_cell = r'(?P<quoted>"[^"]*(?:""[^"]*)*(?P<quote_closed>")?)'
    block_comment = r"(?P<block>/\*.*?(?:(?P<block_closed>\*/)|\Z))"
    slashes = r"(?<!:)//"  # After a colon, the slashes are part of a URL.
    # If ; is the separator and a line has several, _cells spots comments by counting the cells.
    semicolon = r"^[ \t]*;(?=[^\n;]*$)" if separator == ";" else r"(?<![^ \t\n]);"
    excel_hint = r"\Asep=(?=.$)"
    line_comment = rf"(?P<line>(?:#|{slashes}|{semicolon}|{excel_hint})[^\n]*)"
    # A column that is too narrow shows as ####, but a line of nothing but hashes is a divider.
    whole_cell = rf"(?:{_ERROR_VALUE}|#{{3,}}){blank}*(?={separator}|$|(?<={blank})#)"
    divider = rf"^{blank}*#+(?:{blank}+#[^\n]*)?{blank}*$"
    spreadsheet_value = rf"(?P<value>{_COMMON_ERROR_VALUE}|(?!{divider}){cell_start}{whole_cell})"
    line_end = r"(?P<end>\n|\Z)"
    choices = [cell_start + quoted_cell, spreadsheet_value, block_comment, line_comment, line_end]
    return re.compile("|".join(choices), re.MULTILINE | re.DOTALL)


def _records(
    text: str, separator: str, origin: str, warnings: list[str]
) -> Iterator[tuple[str, str]]:
    """Yields the file:line and the text of each row, without its comments."""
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
        if doubt := _doubt(mark, separator, f"{origin}:{line}"):
            warnings.append(doubt)
        pieces += [before, mark["quoted"] or mark["value"] or ""]
        position = mark.end()
        line += mark[0].count("\n")
        if mark["end"] is not None:
            yield f"{origin}:{first_line}", "".join(pieces)
            pieces, first_line = [], line
        elif mark["block"] and starts_the_row:
            first_line = line  # The row itself begins where the comment ends.


def _doubt(mark: re.Match[str], separator: str, where: str) -> str:
    """Returns a warning if a comment may be data. Raises InputError if it may hide whole cells."""
    if mark["block"]:
        may_be_data = _block_may_be_data(mark, separator, where)
    else:
        may_be_data = bool(mark["line"]) and _line_may_be_data(mark, separator)
    if not may_be_data:
        return ""
    start = mark[0].partition("\n")[0][:40]
    return (
        f"{where}: '{start}' is taken as a comment. If it is data, quote its cell. "
        "If not, put spaces around the comment's mark"
    )


def _is_cell_text(text: str, position: int, separator: str) -> bool:
    return text[position : position + 1] not in ("", " ", "\t", "\n", separator)


def _block_may_be_data(mark: re.Match[str], separator: str, where: str) -> bool:
    """Whether the /* and */ may belong to globs, such as lib/* and */fp16."""
    comment = mark["block"]
    touches_start = _is_cell_text(mark.string, mark.start() - 1, separator)
    touches_end = _is_cell_text(mark.string, mark.end(), separator)
    has_no_space = not comment[2:].lstrip("*")[0].isspace()
    hides_cells = separator in comment
    may_be_glob = touches_start or has_no_space
    joins_rows = may_be_glob and touches_end and "\n" in comment
    if hides_cells and ((touches_start and has_no_space) or joins_rows):
        cause = "has a /* that may be part of a cell, but would start a comment over several cells"
        raise InputError(cause, "quote the cell, or put spaces around the /* and */", where)
    return may_be_glob and (touches_end or hides_cells)


def _line_may_be_data(mark: re.Match[str], separator: str) -> bool:
    """Whether the comment may be a cell such as #ff0000, the end of one, or a numbered row."""
    comment, text = mark["line"], mark.string
    if re.match(r"(?:#+|//+|;)[ \t]", comment):
        return False
    before = text[text.rfind("\n", 0, mark.start()) + 1 : mark.start()]
    starts_a_cell = before.rstrip(" ").endswith(separator)
    is_numbered_row = bool(re.match(rf"#\d.*{separator}", comment))
    return _is_cell_text(text, mark.start() - 1, separator) or starts_a_cell or is_numbered_row


def _cells(record: str, separator: str, where: str, count: int) -> list[str]:
    """A record's cells, or none if it is blank or a comment. `count` is the header's width, or 0."""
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
            raise InputError(f"has the column '{name}' twice", "rename one of them", where)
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
            f"is too short: it has {len(cells)} cells, and none for '{absent[0]}'",
            "give each column a cell, and quote any cell that contains #, // or ;",
            where,
        )
    for number, cell in enumerate(cells):
        if cell and not (number < len(header) and header[number]):
            raise InputError(
                f"has '{cell}' in cell {number + 1}, but the header has no column name there",
                "name the column, or quote a cell that holds the separator",
                where,
            )
    return Row(where, {name: cell for name, cell in zip(header, cells) if name})
