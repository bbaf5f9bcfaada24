"""Tables as people save them, their columns, and the nearest right name."""

import csv
import io
import random

import pytest

from kernel_embed import suggest
from kernel_embed.tables import columns, reader

REQUIRED = ["name", "file"]
PIECES = ["a", "Z9", "é", "-1", " ", ",", ";", "\t", '"', "#", "//", "/*", "*/", "\n", "\\", ":"]


def read(text):
    errors = []
    table = reader.read(
        text if isinstance(text, bytes) else text.encode(), "t.csv", REQUIRED, errors
    )
    return table, errors


def saved(rng, records):
    """The records in some style, and the line that each starts on."""
    separator, quote_all, pad = rng.choice(",;\t"), rng.random() < 0.3, rng.choice(["", " ", "  "])
    spare = separator * rng.choice([0, 0, 2])
    noise = ["", "  ", separator * 2, '# a "note', "// a, b; c", "; a note", ";note", '/* a\n"b */']

    def spelled(cell):
        if quote_all or any(mark in cell for mark in [separator, *'"#/;\n']):
            cell = '"' + cell.replace('"', '""') + '"'
        return pad + cell + pad

    text, lines = "", []
    for record in records:
        text += "".join(line + "\n" for line in rng.choices(noise, k=rng.randrange(3)))
        lines.append(text.count("\n") + 1)
        comment = rng.choice(["", "", " # x, y", "// x", "/* x */", *[" ; x"] * (separator != ";")])
        row = separator.join(map(spelled, record)) + spare
        text += row + (" " if row.endswith(":") else "") + comment + "\n"
    text = text[: rng.choice([None, -1])].replace("\n", rng.choice(["\n", "\r\n", "\r"]))
    return text.encode(rng.choice(["utf-8", "utf-8-sig"])), lines


def random_records(rng):
    header = ["name", "file", *(f"c{n}" for n in range(rng.randrange(4)))]
    rng.shuffle(header)
    rows = [
        ["".join(rng.choices(PIECES, k=rng.randrange(4))).strip() for _ in header]
        for _ in range(rng.randrange(6))
    ]
    for row in rows:
        row[header.index("name")] += "k"
        row[header.index("file")] += "f"
    return header, rows


def test_any_way_of_saving_gives_the_same_rows_and_their_lines():
    for seed in range(3000):
        rng = random.Random(seed)
        header, rows = random_records(rng)
        data, lines = saved(rng, [header, *rows])
        table, errors = read(data)
        assert (errors, table.columns) == ([], header), data
        assert [list(row.cells.values()) for row in table.rows] == rows, data
        assert [row.where for row in table.rows] == [f"t.csv:{line}" for line in lines[1:]], data


@pytest.mark.parametrize("separator", ",;\t")
def test_what_the_csv_module_writes_comes_back(separator):
    for seed in range(300):
        header, rows = random_records(random.Random(seed))
        text = io.StringIO()
        csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL).writerows([header, *rows])
        assert [list(row.cells.values()) for row in read(text.getvalue())[0].rows] == rows


def test_damage_gives_rows_or_errors_with_a_line():
    for seed in range(3000):
        rng = random.Random(seed)
        header, rows = random_records(rng)
        data = bytearray(saved(rng, [header, *rows])[0])
        for _ in range(3):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.randrange(3)] = rng.choice(
                [*map(str.encode, PIECES), b"\0", b"\xff"]
            )
        table, errors = read(bytes(data))
        assert errors or set(REQUIRED) <= set(table.columns)
        assert all(error.file.removeprefix("t.csv:").isdigit() for error in errors)
        assert all(list(row.cells) == table.columns for row in table.rows)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("name,file\na,http://b\n", [["a", "http://b"]]),
        ('name,file\n5" a,b;c\n', [['5" a', "b;c"]]),
        ("name,file\na,/* over\nlines */b\n", [["a", "b"]]),
        ("sep=;\nname;file\na;b ; a note\n;a;b\n", [["a", "b"]]),
        (";name;file\n;a;b\n", [["a", "b"]]),
        ("x;name;file\n;a;b\n", [["", "a", "b"]]),
        ("name,file", []),
        ("name,file\na,#N/A // why\nb,was #REF! here\n", [["a", "#N/A"], ["b", "was #REF! here"]]),
    ],
)
def test_corners(text, rows):
    table, errors = read(text)
    assert ([list(row.cells.values()) for row in table.rows], errors) == (rows, [])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", [(1, "has no header")]),
        ("# only\n\nnames,file\n", [(3, "no column 'name'; the nearest is 'names'")]),
        ("name,file,name\n", [(1, "'name' twice")]),
        ("name;file;file\n", [(1, "'file' twice")]),
        ("name,file\na\n/*\n*/\nb,c,d\n", [(2, "none for 'file'"), (5, "'d' in cell 3")]),
        ("x;name;file;y\n;a;b\n", [(2, "none for 'y'")]),
        ('name,file\na,b\n"c,d\ne,f\n', [(3, "quote that never ends")]),
        ("name,file\na,b /* c\nd,e\n", [(2, "comment that never ends")]),
        (b"name,file\n\xe9,b\n", [(2, "UTF-8")]),
        ("name,file\n".encode("utf-16"), [(1, "UTF-8")]),
        (
            f"name,file\n{'a' * 16001},b\n{'a' * 200000},b\n",
            [(2, "16000 bytes"), (3, "16000 bytes")],
        ),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_errors_have_their_line(text, expected):
    errors = read(text)[1]
    assert [error.file for error in errors] == [f"t.csv:{line}" for line, _ in expected]
    assert all(words in error.cause for error, (_, words) in zip(errors, expected))


@pytest.mark.parametrize(
    ("cells", "declared", "type", "wrong_lines"),
    [
        (["1", "", "-007", "+2"], None, "int", []),
        (["1", ".5", "1e3"], None, "float", []),
        (["fp8", "", "nan", "0x10", "1_0", "٣"], None, "string", []),
        (["l6", "16", "32"], None, "int", [2]),
        (["fp8", "16", "bf16"], None, "string", [3]),
        (["1", "#N/A", "2", "#DIV/0!"], None, "int", [3, 5]),
        (["fp8", "16"], "string", "string", []),
        (["1", "1.5"], "int", "int", [3]),
        (["1", str(1 << 63)], None, "int", [3]),
        (["1", "1e999", "9" * 5000], None, "float", [3, 4]),
    ],
)
def test_types(cells, declared, type, wrong_lines):
    table, errors = read("x,name,file\n" + "".join(f"{cell},a,b\n" for cell in cells))
    found = columns.infer([table], {"x": declared} if declared else {}, [], errors)
    assert found[0].type == type
    assert [error.file for error in errors] == [f"t.csv:{line}" for line in wrong_lines]


def test_fields():
    table, errors = read("name,file,tile m,class,2x,__LINE__,a__b,尺,own,tile-m\n")
    fields = [column.field for column in columns.infer([table], {}, ["own"], errors)]
    assert fields[2:] == ["tile_m", "class_", "column_2x", "LINE", "a__b", "column_8", "own_"]
    assert [(e.file, "'tile m' and 'tile-m'" in e.cause) for e in errors] == [("t.csv:1", True)]


def test_the_nearest_of_many_like_names_is_the_one_that_was_mistyped():
    rng = random.Random(1)
    names = [
        f"gemm_{dtype}_m{m}_n{n}_{mode}.co"
        for dtype in ("bf16", "fp16", "fp8")
        for m in range(16, 257, 16)
        for n in range(32, 513, 32)
        for mode in ("causal", "group")
    ]
    for name in rng.sample(names, 30):
        at = rng.choice([i for i, character in enumerate(name) if character.isalpha()])
        assert suggest.hint(name[:at] + "q" + name[at:], names) == f"; the nearest is '{name}'"
    assert suggest.hint("a", []) == ""


@pytest.mark.parametrize("separator", [",", ", ", "\t", ";"])
@pytest.mark.parametrize(
    "value",
    ["#SPILL!", "#CALC!", "#####", "#N/A", "#N/D", "#\u041d/\u0414", "#DIV/0!", "#WERT!", "#¡REF!"],
)
def test_a_spreadsheets_error_value_is_a_cell_in_any_column(value, separator):
    rows = [[value, "k", "f", "1"], ["1", "k", "f", value]]
    table, errors = read("\n".join(map(separator.join, [["a", "name", "file", "z"], *rows])))
    assert ([list(row.cells.values()) for row in table.rows], errors) == (rows, [])
    columns.infer([table], {}, [], errors)
    assert [f"'{value}'" in error.cause for error in errors] == [True, True]


def test_cells_that_look_like_the_ends_of_a_comment_merge_no_rows():
    table, errors = read("name,file,glob\na,f,lib/*\nb,f,x\nc,f,*/fp16\n")
    assert [(error.file, "quote the cell" in error.fix) for error in errors] == [("t.csv:2", True)]
    table, errors = read('name,file,glob\na,f,"lib/*"\n/* b,f,x\n*/\nc,f,"*/fp16"\n')
    assert ([row.cells["glob"] for row in table.rows], errors) == (["lib/*", "*/fp16"], [])


@pytest.mark.parametrize("separator", [",", ", ", "\t", ";"])
@pytest.mark.parametrize(
    "cells",
    [
        ["/*.co", "x", "*/fp16"],
        ["/*.co", "x", "*/"],
        ["lib/*", "x", "*/fp16"],
        ["lib/**/fp16"],
        ["/**/fp16"],
        ["lib/*/fp16/*/a"],
        ["#ff0000"],
        ["//share/x"],
    ],
)
def test_no_cell_becomes_a_comment_unnoticed(cells, separator):
    rows = [["name", "file", "last"], *(["k", "f", cell] for cell in cells)]
    table, errors = read("\n".join(map(separator.join, rows)))
    assert errors or "is taken as a comment" in table.warnings[0]


@pytest.mark.parametrize(
    "comment",
    ["#NOTE! generated", "#NV kernels", "#WHY? x, y", "#### a ####", "### ###", "/** a, b */"],
)
def test_a_comment_that_starts_like_an_error_value_is_still_a_comment(comment):
    table, errors = read(f"{comment}\nname,file\n{comment}\nk,f {comment}\n")
    assert ([row.cells for row in table.rows], errors) == ([{"name": "k", "file": "f"}], [])
    assert table.warnings == []


@pytest.mark.parametrize(
    ("row", "is_doubtful"),
    [
        ("k,f,#ff0000", True),
        ("k,f,C#", True),
        ("k,f,a//b", True),
        ("#1,f,x", True),
        ("k,f,x # why", False),
        ("k,f,x// why", False),
        ("# k,f,x", False),
        ("########", False),
    ],
)
def test_a_comment_that_may_be_data_gets_a_warning(row, is_doubtful):
    table, errors = read(f"name,file,last\n{row}\n")
    assert errors == []
    assert ["is taken as a comment" in each for each in table.warnings] == [True] * is_doubtful


def test_a_repeated_row_gets_a_warning():
    table, _ = read("name,file\na,f\na,g\n a , f\n")
    assert (len(table.rows), table.warnings) == (3, ["t.csv:4: repeats the row at t.csv:2"])
