import bz2
import csv
import datetime
import gzip
import io
import json
import lzma
import subprocess
import sys
import tracemalloc

import openpyxl
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesift.errors import InputError
from bayesift.inputs.tables.layout import guess_layout
from bayesift.inputs.tables.table import TableFile, cell_text, open_table

HEADER = ["编号", "城市", "身高", "备注"]
ROWS = [
    ["007", "北京", "1.75", '他说"好的", 然后走了'],
    ["110101199003074512", "上海", "-1.62", "第一行\n第二行"],
    ["009", "北京", "", "=1+1; 不是公式"],
]


def written(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows(rows)
    return buffer.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        file = tmp_path / "table"
        if isinstance(content, openpyxl.Workbook):
            content.save(file)
        else:
            file.write_bytes(content.encode() if isinstance(content, str) else content)
        with open_table(str(file), **options) as table:
            table.rows = list(table)
            table.cells = [row.cells for row in table.rows]
            return table

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
@pytest.mark.parametrize(
    "above",
    [[], [["人员名单"], []], [["名单", "", "", ""], ["导出时间", "2024-01-01"], ["", "", "", ""]]],
)
def test_as_people_save_it(read, encoding, separator, above):
    rows = [*above, HEADER, ROWS[0], [], ["", "", "", ""], *ROWS[1:], []]
    table = read(written(rows, delimiter=separator).encode(encoding))
    assert (table.header, table.cells) == (HEADER, ROWS)
    assert [row.line - len(above) for row in table.rows] == [2, 5, 7]
    assert len(table.titles) == sum(map(any, above))


@pytest.mark.parametrize(
    "text",
    [
        "sep=~\na~b\n1~x y\n2~z",
        'a, b\n1, "x y"\n2, z',
        "a,b\n1, x y\n2, z",
        'a b\n1 "x y"\n2   z',
        "a，b\n1，x y\n2，z",
        "a,b,,\n1,x y,,\n2,z,,",
        "a,b\r\r\n1,x y\r\r\n2,z\r\r\n",
    ],
)
def test_rarer_dialects(read, text):
    table = read(text)
    assert (table.header, table.cells) == (["a", "b"], [["1", "x y"], ["2", "z"]])


def test_decimal_commas_and_one_column(read):
    assert read("1,5;2,5\n3,5;4,5\n").cells == [["1,5", "2,5"], ["3,5", "4,5"]]
    table = read('text\nhello there\n"yes, please"\nfine; thanks\n')
    assert table.cells == [["hello there"], ["yes, please"], ["fine; thanks"]]


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("5.1,3.5,setosa\n4.9,3.0,virginica\n", None),
        ("sunny,no\nrain,yes\nsunny,yes\n", None),
        ("1,\n2,3\n4,5\n", None),
        ("outlook,play\nrain,yes\nsunny,no\n", ["outlook", "play"]),
        ("name,2023,2024\na,1,2\nb,3,4\n", ["name", "2023", "2024"]),
        (",x,y\n0,1.5,a\n1,2.5,b\n", ["", "x", "y"]),
        ("0,1\n1.5,a\n2.5,b\n", ["0", "1"]),
    ],
)
def test_header_or_not(read, text, header):
    table = read(text)
    assert table.header == header
    assert len(table.rows) == text.count("\n") - (header is not None)


def test_the_caller_can_say_whether_there_is_a_header(read):
    assert read("a,b\nc,d\n", header=False).cells == [["a", "b"], ["c", "d"]]
    assert read("1,2\n3,4\n", header=True).header == ["1", "2"]


def test_short_rows_are_filled_and_long_ones_kept(read):
    assert read("a,b\n1,2\n3\n4,5,6\n7,8\n").cells[1:3] == [["3", ""], ["4", "5", "6"]]


def test_columns_by_name_or_number(read):
    table = read("Given Name,ＡＧＥ,x,X\na,1,2,3\n")
    assert [table.column(name) for name in ("given_name", "age", "X", "3")] == [0, 1, 3, 2]
    with pytest.raises(InputError, match="no column 'height'; it has Given Name"):
        table.column("height")
    with pytest.raises(InputError, match="2 columns 'a'"):
        read("a,a\n1,2\n").column("a")


@pytest.mark.parametrize("before", [0, 2000])
@pytest.mark.parametrize(
    "texts", [['"open', "b", "c"], ['"open', "b", 'close"'], ['"so" he said', '"open', 'a "b" c']]
)
def test_stray_quotes_in_tsv_swallow_no_row(read, before, texts):
    rows = [["k", text] for text in ["plain"] * before + texts]
    assert read("".join(f"{key}\t{text}\n" for key, text in rows)).cells == rows


def test_an_unclosed_quote_is_named(read):
    with pytest.raises(InputError, match="table:3: a quoted cell does not end"):
        read('a,b\n1,x\n2,"y, z\n3,w\n')


def test_very_long_cells(read):
    rows = [["1", "word, " * 500_000], ["2", "a line\n" * 5000], ["3", "short"]]
    assert read(written([["id", "text"], *rows])).cells == rows


@given(
    st.lists(st.lists(st.text('ab 1,;|"\n发'), min_size=2, max_size=2), max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_csv_writes_is_read_back(texts, separator, quoting):
    rows = [[str(number), "x" + left, right] for number, (left, right) in enumerate(texts)]
    text = written([["n", "a", "b"], *rows], delimiter=separator, quoting=quoting)
    table = TableFile.from_lines("t", iter(text.splitlines()), guess_layout)
    assert (table.header, [row.cells for row in table]) == (["n", "a", "b"], rows)


@given(st.lists(st.text('a1 ,;\t"{}:\0')))
def test_any_text_gives_rows_or_a_clear_error(lines):
    try:
        numbers = [row.line for row in TableFile.from_lines("t", iter(lines), guess_layout)]
    except InputError as error:
        assert str(error).startswith("t:")
    else:
        assert numbers == sorted(set(numbers))
        assert all(1 <= number <= len(lines) for number in numbers)


def test_json_lines(read):
    records = [{"id": 110101199003074512, "ok": True}, {"tags": ["甲"], "id": "\ud83d", "ok": None}]
    table = read("\n\n".join(map(json.dumps, records)))
    assert table.header == ["id", "ok", "tags"]
    assert table.rows == [(1, [110101199003074512, True, ""]), (3, ["\ufffd", "", '["甲"]'])]


def test_a_late_json_key_becomes_a_column(read):
    table = read('{"a": 1}\n' * 2000 + '{"b": 2}\n')
    assert (table.header, table.width, table.cells[-1]) == (["a", "b"], 2, ["", 2])


@pytest.mark.parametrize("line", ['{"a": ', "[1]", "[" * 100_000])
def test_broken_json_is_named(read, line):
    with pytest.raises(InputError, match=r"table:2: this is not (a )?JSON"):
        read('{"a": 1}\n' + line)


def test_workbook(read):
    book = openpyxl.Workbook()
    people, notes = book.create_sheet("People"), book.create_sheet("备注")
    cells = ["007", 3, True, datetime.date(2024, 1, 31)]
    for row in [[], ["Staff"], [], ["id", "n", "ok", "day"], cells, [], cells]:
        people.append(row)
    notes.append(["note"])
    table = read(book)
    assert (table.header, table.rows) == (["id", "n", "ok", "day"], [(5, cells), (7, cells)])
    assert list(map(cell_text, table.cells[0])) == ["007", "3", "True", "2024-01-31"]
    assert table.sheets == ["People", "Sheet", "备注"]
    assert read(book, sheet="备注").header == read(book, sheet="3").header == ["note"]
    assert read(book, sheet="sheet").rows == []
    with pytest.raises(InputError, match="no sheet 'x'; its sheets are Sheet, People, 备注"):
        read(book, sheet="x")


def test_a_stray_cell_in_the_far_corner_is_refused(read):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    with pytest.raises(InputError, match="XFD1048576"):
        read(book)


def test_what_is_no_workbook(read):
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        read(b"PK\x03\x04 cut short")
    with pytest.raises(InputError, match="is not a workbook"):
        read("a,b\n", sheet="1")


def test_standard_input_and_light_imports():
    program = (
        "import sys; from bayesift.inputs.tables.table import open_table\n"
        "with open_table('-') as table: print(table.header, list(table)[0].cells)\n"
        "assert not {'numpy', 'python_calamine', 'chardetng_py'} & set(sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], input=b"a;b\n01;2\n")
    assert output == b"['a', 'b'] ['01', '2']\n"


def test_memory_does_not_grow_with_the_file(tmp_path):
    (tmp_path / "large").write_text("id,text\n" + f'1,"{"word, " * 200}"\n' * 20_000)
    tracemalloc.start()
    try:
        with open_table(str(tmp_path / "large")) as table:
            assert sum(1 for _ in table) == 20_000
        assert tracemalloc.get_traced_memory()[1] < 10_000_000  # the file has 24 MB
    finally:
        tracemalloc.stop()


def opened(path):
    with open_table(str(path)) as table:
        return table.names, [row.cells for row in table]


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array(tmp_path, indent):
    (tmp_path / "a").write_text(json.dumps([{"x": 1, "y": "a"}, {"y": "b"}], indent=indent))
    assert opened(tmp_path / "a") == (["x", "y"], [[1, "a"], ["", "b"]])


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "document",
    [
        {"x": {"0": 1, "1": None}, "y": {"0": "a", "1": "b"}},
        {"0": {"x": 1, "y": "a"}, "1": {"x": None, "y": "b"}},
        {"x": [1, None], "y": ["a", "b"]},
        {"columns": ["x", "y"], "index": [0, 1], "data": [[1, "a"], [None, "b"]]},
        {"schema": {}, "data": [{"x": 1, "y": "a"}, {"y": "b"}]},
    ],
)
def test_json_in_other_layouts(tmp_path, document, indent):
    (tmp_path / "a").write_text(json.dumps(document, indent=indent))
    assert opened(tmp_path / "a") == (["x", "y"], [[1, "a"], ["", "b"]])


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_a_compressed_table(tmp_path, module):
    packed = module.compress(written([HEADER, *ROWS]).encode("gbk"))
    (tmp_path / "a").write_bytes(packed)
    assert opened(tmp_path / "a") == (HEADER, ROWS)
    (tmp_path / "a").write_bytes(packed[:-12])
    with pytest.raises(InputError, match="a cannot be unpacked"):
        opened(tmp_path / "a")


def test_parquet(tmp_path):
    day = datetime.datetime(2024, 3, 1, 12)
    frame = pandas.DataFrame({"1": [1.5, None], "when": [day, None], "y": ["a", "b"]}, [7, 3])
    frame.to_parquet(tmp_path / "a")
    assert opened(tmp_path / "a") == (["1", "when", "y"], [[1.5, day, "a"], ["", "", "b"]])


@pytest.mark.parametrize(
    ("start", "named"),
    [(b"SQLite format 3\0", "SQLite"), (b"%PDF-1.7", "PDF"), (b'[["a"], [1]]', "array of objects")],
)
def test_another_format_is_named(tmp_path, start, named):
    (tmp_path / "a").write_bytes(start)
    with pytest.raises(InputError, match=named):
        opened(tmp_path / "a")


@pytest.mark.parametrize("margin", [0, 2])
def test_two_header_rows_and_merged_cells(tmp_path, margin):
    book = openpyxl.Workbook()
    rows = [["Sales"], ["Area", "Spent", None, "Left"], [None, "web", "shop"]]
    rows += [["East", 1, 2, "no"], [None, 3, 4, "yes"], ["West", 5, 6, "no"], [None, 7, 8, "no"]]
    for row in rows:
        book.active.append([None] * margin + row)
    for top, left, bottom, right in [
        (1, 1, 1, 4),
        (2, 1, 3, 1),
        (2, 2, 2, 3),
        (2, 4, 3, 4),
        (4, 1, 5, 1),
    ]:
        book.active.merge_cells(None, top, left + margin, bottom, right + margin)
    book.save(tmp_path / "a.xlsx")
    names, cells = opened(tmp_path / "a.xlsx")
    assert names == ["Area", "Spent web", "Spent shop", "Left"]
    assert [row[0] for row in cells] == ["East", "East", "West", ""]


def test_two_header_rows_saved_as_text(tmp_path):
    (tmp_path / "a").write_text("Area,Spent,,Left\n,web,shop,\nEast,1,2,no\nWest,3,4,no\n")
    assert opened(tmp_path / "a")[0] == ["Area", "Spent web", "Spent shop", "Left"]
    (tmp_path / "a").write_text(",note,kind\nfirst,,\nsecond,hello,a\nthird,bye,a\n")
    assert len(opened(tmp_path / "a")[1]) == 3
