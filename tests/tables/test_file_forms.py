"""A file as people save it gives the clean file's table, or a message that settles it."""

import csv
import datetime
import io
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from geoml_cli import limits
from geoml_cli.errors import InputError

HEAD, BODY = "a,b,y\n", "1.5,20,N\n2.25,-3,H\n3,41,N\n4.5,7,H\n"
CLEAN = HEAD + BODY
X = [[1.5, 20], [2.25, -3], [3, 41], [4.5, 7]]
ROWS = [["a", "b", "y"], *([*x, y] for x, y in zip(X, "NHNH", strict=True))]
SEEDED = settings(
    derandomize=True, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)


def workbook(merges=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for cells in merges:
        book.worksheets[0].merge_cells(cells)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def ods(rows):
    def cell(value):
        kind = "string" if isinstance(value, str) else f'float" office:value="{value}'
        text = f"<text:p>{value}</text:p>"
        return f'<table:table-cell office:value-type="{kind}">{text}</table:table-cell>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        table = f'<table:table table:name="s">{body}</table:table>'
        archive.writestr(
            "content.xml", f"<office:document-content>{table}</office:document-content>"
        )
    return file.getvalue()


FORMS = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "gbk title": ("岩爆工程实例统计表\n" + CLEAN).encode("gbk"),
    "old mac": CLEAN.replace("\n", "\r"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": HEAD + '"1,5",20,N\n"2,25",-3,H\n3,41,N\n"4,5",7,H\n',
    "sep line": "sep=|\n" + CLEAN.replace(",", "|"),
    "title and metadata": "Cases,,\nYear,2020,\n\n" + CLEAN,
    "comments": '# cases, "as found, b\n' + HEAD + "# checked\n" + BODY,
    "commented header": "# " + CLEAN,
    "units row": HEAD + "(m),MPa,-\n" + BODY,
    "rule": HEAD + "-,-,\n" + BODY,
    "blank rows and columns": "".join(f",{line},\n,,,,\n" for line in CLEAN.split()),
    "other spellings": "Ａ, B ,Y\n１．５,\u00a020,Ｎ\n2.25,−3, H\n'3,4.1e1,N\n4.5,+7,H\n",
    "repeated header": CLEAN.replace("3,41", HEAD + "3,41"),
    "notes": CLEAN + "\nNote: b was estimated,,\nSource: site diary\n",
    "xlsx": workbook(cases=ROWS),
    "xlsx beside notes": workbook(about=[["Made on site"]], empty=[], cases=[[], ["Cases"], *ROWS]),
    "ods": ods(ROWS),
}


@pytest.mark.parametrize("form", FORMS)
def test_form_gives_the_clean_table(read, form):
    table = read(FORMS[form]).table
    assert table.X.tolist() == X
    assert [table.classes[code] for code in table.y] == list("NHNH")
    assert table.rows.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("cell", "keys", "value"),
    [
        ("3977～4196", {"ranges": "midpoint"}, 4086.5),
        ("-1.5~-0.5", {"ranges": "low"}, -1.5),
        ("8-6", {"ranges": "high"}, 8),
        ("< 5", {"bounds": "half"}, 2.5),
        ("≥5", {"bounds": "half"}, 5),
        ("<5", {"bounds": "missing"}, np.nan),
        ("12%", {"percent": "fraction"}, 0.12),
        ("12 %", {"percent": "number"}, 12),
        ("0.5a", {"strip": ["a"]}, 0.5),
        ("～5", {"strip": ["~"]}, 5),
        ("无", {"missing": ["无"]}, np.nan),
        ('"1,234"', {"decimal": "."}, 1234),
        ('"1,234"', {"decimal": ","}, 1.234),
    ],
)
def test_an_open_cell_is_refused_until_its_key_is_set(read, refusal, cell, keys, value):
    content = f"a,b,y\n1,2,N\n2,{cell},H\n3,4,N\n4,5,H\n"
    message = refusal(content)
    assert f"line 3, column 'b': '{cell.strip(chr(34))}'" in message
    assert f"data.{next(iter(keys))}" in message
    np.testing.assert_equal(read(content, impute=True, **keys).table.X[1, 1], value)


@pytest.mark.parametrize("cell", ["inf", "1e999", "1_0", "10²", "1.2.3", "2020-01-05", "1-", "."])
def test_what_is_no_number_is_refused(refusal, cell):
    assert f"line 2, column 'b': '{cell}'" in refusal(CLEAN.replace("20", cell), impute=True)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (["1,234.5", "2,500", "12", "1,000,000"], [1234.5, 2500, 12, 1e6]),
        (["1.234,5", "2.500", "12", "0,5"], [1234.5, 2500, 12, 0.5]),
        (["1,234", "2,5", "12", "3,125"], [1.234, 2.5, 12, 3.125]),
        (["1 234,5", "2 500", "12", "1,5×10^3"], [1234.5, 2500, 12, 1500]),
        (["1.234", "2.500", "12", "3.125"], None),
        (["1.234", "2,5", "12", "3"], None),
    ],
)
def test_other_cells_settle_the_decimal_mark(read, refusal, column, values):
    content = "a;b;y\n" + "".join(f"{i};{b};{'NH'[i % 2]}\n" for i, b in enumerate(column))
    if values is None:
        assert "'1.234' could be" in refusal(content)
    else:
        assert read(content).table.X[:, 1].tolist() == values


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.replace("2.25", "2,25"), "line 3: 4 cells"),
        (CLEAN.replace("2.25,", ""), "data.pad_short_rows"),
        ("a,b,y,remark\n1,2,N,\n2,5,3,H,\n3,4,N,wet\n4,5,H,\n", "line 3: 5 cells"),
        (CLEAN.replace("2.25", '"2.25'), "line 3: a cell opens a quote"),
        ('a,b,y,c\n1,2,N,"\n2,3,H,"\n3,4,N,x\n4,5,H,x\n5,6,H,x\n', "line 2: a quote"),
        (CLEAN.replace("1.5,20", "n/a,n/a"), "line 2, column 'a'"),
        ("A,A,b,y\n" + "1,2,3,N\n" * 4, "matches columns 1 ('A'), 2 ('A')"),
        (CLEAN.replace("20", "2\0"), "line 2: holds a NUL"),
        (HEAD, "no rows"),
        ("", "empty"),
        (b"PK\x03\x04 broken", "cannot be opened as a workbook"),
        (workbook(s=[ROWS[0], *[["3.656", "0,3", y] for y in "NHNH"]]), "data.decimal"),
        (workbook(first=ROWS, second=ROWS), "data.sheet"),
        (workbook(s=[*ROWS, [1, datetime.date(2020, 1, 5), "N"]]), "'2020-01-05' is a date"),
        (workbook(s=[*ROWS, [1, "#DIV/0!", "N"]]), "line 6, column 'b': '#DIV/0!'"),
    ],
    ids=range(15),
)
def test_a_damaged_file_gets_its_cause(refusal, content, words):
    assert words in refusal(content)


def test_a_row_that_starts_with_a_hash_is_data(read):
    content = "hole,a,b,y\n" + "".join(f"#{i},{line}\n" for i, line in enumerate(BODY.split()))
    assert read(content, id="hole").table.ids == ("#0", "#1", "#2", "#3")


def test_merged_cells_name_columns_and_fill_rows(read):
    rows = [["mine", "Stress", None, "Strength", None, "y"], [None, "min", "max", "min", "max"]]
    rows += [[mine, 0, a, 0, b, y] for mine, (a, b, y) in zip("P Q ", ROWS[1:], strict=True)]
    content = workbook(["B1:C1", "D1:E1", "A1:A2", "F1:F2", "A3:A4", "A5:A6"], s=rows)
    table = read(content, features=["Stress max", "Strength max"], group="mine").table
    assert (table.X.tolist(), table.groups) == (X, ("P", "P", "Q", "Q"))


def test_layout_keys_choose_the_rows(read):
    content = "x,y,z\n" + HEAD + "9,9,N\n" + BODY + "8,8,8,8\n7,7,H\n"
    loaded = read(content, header_lines=2, first_line=4, last_line=8, skip_lines=[8])
    assert loaded.table.X.tolist() == X
    assert [(row.row, row.line) for row in loaded.dropped] == [(1, 3), (6, 8), (7, 9)]
    assert read(workbook(one=[["a"]], two=ROWS), sheet="TWO").table.X.tolist() == X
    assert len(read(CLEAN.replace("N", "岩").encode("big5"), encoding="big5").table) == 4


@pytest.mark.parametrize("limit", ["FILE_BYTES", "ROWS", "COLUMNS", "WORKBOOK_UNPACKED_BYTES"])
def test_limits(refusal, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    assert "limit" in refusal(workbook(s=ROWS))


def test_a_far_off_cell_is_refused_before_the_sheet_is_loaded(refusal):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(file)
    assert "column 16,384" in refusal(file.getvalue())


@SEEDED
@given(
    numbers=st.lists(st.decimals(-(10**9), 10**9, places=5), min_size=8, max_size=40),
    repeats=st.sampled_from([1, 1, 1, 70]),
    delimiter=st.sampled_from(",;\t"),
    mark=st.sampled_from(".,"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gbk"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    order=st.permutations(range(3)),
    title=st.sampled_from([[], [["隧道围岩级别统计表"], []], [["# from the site, 2020"]]]),
)
def test_random_tables_read_back(
    read, numbers, repeats, delimiter, mark, ending, encoding, quoting, order, title
):
    pairs = list(zip(numbers[::2], numbers[1::2], strict=False)) * repeats
    rows = [["a", "b", "y"]]
    for index, pair in enumerate(pairs):
        rows.append([*(str(n).replace(".", mark) for n in pair), ["None", "强烈"][index % 2]])
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, lineterminator=ending, quoting=quoting)
    writer.writerows(title + [[row[column] for column in order] for row in rows])
    table = read(file.getvalue().encode(encoding), keep_summary_rows=True).table
    assert table.X.tolist() == [[float(n) for n in pair] for pair in pairs]
    assert table.classes == ("None", "强烈")


PIECES = [
    *',,,;\t\n\n\n\r"#.-~<%e 0123',
    "a",
    "b",
    "y",
    "N",
    "１",
    "\x1c",
    "\ufeff",
    "Mean",
    "1,234",
]


@settings(SEEDED, max_examples=400)
@given(
    start=st.sampled_from([b"", HEAD.encode(), CLEAN.encode(), b"PK\x03\x04", b"\xd0\xcf\x11\xe0"]),
    rest=st.binary() | st.lists(st.sampled_from(PIECES)).map(lambda p: "".join(p).encode()),
)
def test_random_bytes_give_a_table_or_a_message(read, start, rest):
    try:
        assert np.isfinite(read(start + rest).table.X).all()
    except InputError as error:
        assert "table.csv" in str(error) or "data." in str(error)
