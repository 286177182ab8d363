import datetime
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from morava.errors import Refused
from morava.tables.description import describe
from morava.tables.reading import from_frame, read_table
from morava.tables.table import MAX_TABLE_BYTES, Kind, Reading

ROWS = [
    ["id", "seen", "age", "crp", "sex"],
    ["007", "2024-01-15", "54", "0.01", "F"],
    ["008", "2024-02-20", "61", "1234.5", "M"],
    ["009", "2024-03-25", "47", "", "F"],
    ["010", "2024-04-13", "70", "25.4", "F"],
]
CLEAN = "".join(",".join(row) + "\n" for row in ROWS)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
HEAD, BODY = CLEAN.split("\n", 1)

FORMS = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars and spaces": CLEAN.replace(",", " | "),
    "aligned by spaces": CLEAN.replace(",,", ",?,").replace(",", "   "),
    "decimal commas": EUROPEAN,
    "points for thousands": EUROPEAN.replace("1234,5", "1.234,5"),
    "commas for thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "Excel's hint": "sep=;\n" + EUROPEAN,
    "title": "Cardiology, 2024\n\nExported by the ward\n" + CLEAN,
    "padded title": "Cardiology,,,,\n,,,,\n" + CLEAN,
    "groups above": ",,Lab,Lab,Other\n" + CLEAN,
    "units below": f"{HEAD}\n,date,years,mg/L,\n{BODY}",
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "empty column": CLEAN.replace("\n", ",\n"),
    "footer": CLEAN + "Total,,232,1259.91,\n\nSource: the ward\n",
    "header again": CLEAN.replace("009", f"{HEAD}\n009"),
    "n/a": CLEAN.replace(",,", ",N/A,"),
    "a dash": CLEAN.replace(",,", ",-,"),
    "a formula's error": CLEAN.replace(",,", ",#DIV/0!,"),
    "the greatest float": CLEAN.replace(",,", ",1.797e308,"),
    "statistics": CLEAN + "Mean,,58,419.97,\nSD,,9.8,705.5,\nMax,,70,1234.5,\n",
    "a limit": CLEAN.replace("0.01", "<0.01"),
    "a limit with a comma": EUROPEAN.replace("0,01", "< 0,01"),
    "a unit": CLEAN.replace("25.4", "25.4 mg/L"),
    "letter case": CLEAN.replace("25.4,F", "25.4, f "),
    "dotted dates": CLEAN.replace("2024-01-15", "15.01.2024"),
    "American dates": CLEAN.replace("2024-02-20", "2/20/2024").replace("2024-03-25", "25 Mar 2024"),
}


def cells(table):
    return [table.names, *map(list, zip(*([*map(c.text, c.values)] for c in table.columns), strict=True))]


@pytest.mark.parametrize("form", FORMS)
def test_a_table_reads_the_same_however_it_was_saved(form):
    table = read_table(FORMS[form].encode())
    assert cells(table) == ROWS
    assert [column.kind for column in table.columns] == ["id", "date", "numeric", "numeric", "nominal"]


def test_a_workbook_gives_its_largest_sheet_below_the_title_unless_told_otherwise():
    book = openpyxl.Workbook()
    book.active.append(["About", "this study"])
    book.active.append(["made in", 2024])
    sheet = book.create_sheet("Visits")
    for row in ([], ["Cardiology"], [], ROWS[0]):
        sheet.append(row)
    for number, seen, age, crp, sex in ROWS[1:]:
        crp = {"0.01": "<0.01", "": "n/a"}.get(crp) or float(crp)
        sheet.append([number, datetime.date.fromisoformat(seen), int(age), crp, sex])
    book.save(saved := io.BytesIO())
    table = read_table(saved.getvalue())
    assert cells(table) == ROWS and table.lines.tolist() == [5, 6, 7, 8]
    assert table.understood == {
        "format": "spreadsheet",
        "sheet": "Visits",
        "sheets": ["Sheet", "Visits"],
        "header_row": 4,
    }
    assert read_table(saved.getvalue(), Reading(sheet="sheet")).names == ["About", "this study"]
    with pytest.raises(Refused, match="has Sheet, Visits"):
        read_table(saved.getvalue(), Reading(sheet="Labs"))


@pytest.mark.parametrize(
    ("name", "rows", "blanks", "first"),
    [
        ("wdbc.data", 569, 0, "id"),
        ("breast-cancer-wisconsin.data", 699, 16, "id"),
        ("mammographic_masses.data", 961, 162, "numeric"),
        ("new-thyroid.csv", 215, 0, "numeric"),
    ],
)
def test_headerless_uci_files_keep_their_first_row(data, name, rows, blanks, first):
    found = describe(read_table(data / "tables" / "uci" / name))
    assert (found["rows"], sum(column["missing"] for column in found["columns"])) == (rows, blanks)
    assert (found["columns"][0]["name"], found["columns"][0]["kind"]) == ("column_1", first)


def test_the_infarction_tables_blanks_are_those_of_its_own_listing(data):
    found, listing = (
        read(data / "tables" / "mi" / name)
        for read, name in ((read_table, "mi_complications.csv"), (pd.read_csv, "columns.csv"))
    )
    assert [(c["name"], c["missing"]) for c in describe(found)["columns"]] == [
        *zip(listing.name, listing.n_missing, strict=True)
    ]


def test_what_was_understood_can_be_corrected():
    reading = Reading(header=0, names=["a", "b"], kinds={"a": "nominal"}, blanks=["-99"], encoding="utf-16")
    table = read_table("x,-99\n1,2\n2,-99\n".encode("utf-16"), reading)
    assert cells(table) == [["a", "b"], ["x", ""], ["1", "2"], ["2", ""]]
    assert [read_table(b"a;b\n1,234;x\n", Reading(decimal=mark)).columns[0].values[0] for mark in ",."] == [1.234, 1234]


@pytest.mark.parametrize(
    ("values", "kind", "distinct"),
    [
        (["none", "soft", "hard"] * 4, "nominal", 3),
        (["AA", "Aa", "aa"] * 4, "nominal", 3),
        (["<40", "40-59", ">=60"] * 4, "nominal", 3),
        (["1", "2", "2a", "3", "1", "3"] * 4, "nominal", 4),
        (["-", "+", "++"] * 4, "nominal", 3),
        (["-", "1+"] * 6, "nominal", 2),
        (["-", "yes", "no"] * 4, "nominal", 2),
        ([f"P{number:03}" for number in range(30)] * 3, "id", 30),
        ([f"C{number}" for number in range(100, 700, 20)] * 3, "nominal", 30),
        (["True", "False"] * 6, "nominal", 2),
        ([*"123456789", "haemolysed"], "numeric", 9),
        ([f"seen by {letter}" for letter in "abcdefghijkl"], "text", 12),
        ([*map(str, range(101, 113))], "id", 12),
    ],
)
def test_a_columns_kind_follows_its_cells(values, kind, distinct):
    text = "\n".join(["n,c", *(f"0.5,{value}" for value in values)])
    column = describe(read_table(text.encode()))["columns"][1]
    assert (column["kind"], column["distinct"]) == (kind, distinct)


def test_a_workbooks_numbers_stay_numbers_beside_text_with_a_decimal_comma():
    book, gravities = openpyxl.Workbook(), [1.015, 1.021, 1.032, 1.004, 1.011, 1.017]
    for row in (["ward", "gravity"], [None, "-"], *(["East", value] for value in [*gravities, "<1,5"])):
        book.active.append(row)
    book.save(saved := io.BytesIO())
    assert read_table(saved.getvalue()).columns[1].values.tolist() == [*gravities, 1.5]


def test_a_limit_far_down_a_large_file_does_not_turn_decimals_into_thousands():
    """pandas reads a piece at a time, so the column comes as floats and then as texts."""
    rows = [";".join([cell] * 100) for cell in ["2,5", "1,234"] * 4_500]
    table = read_table("\n".join([*rows, "<0,01" + rows[0][3:]]).encode(), Reading(header=0))
    assert set(table.columns[0].values) == {2.5, 1.234, 0.01}


@pytest.mark.parametrize("last", ["Total hip,60,yes", ",60,average"])
def test_a_last_patient_is_not_taken_for_a_total(last):
    assert len(read_table(f"operation,age,pain\nknee,50,no\nhip,55,average\n{last}\n".encode())) == 3


def test_a_table_of_words_has_a_header_only_if_its_first_row_does_not_recur():
    body = "low,yes\nhigh,no\nlow,no\nhigh,yes\n"
    assert [len(read_table(text.encode())) for text in (body, "risk,ill\n" + body)] == [4, 4]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"a,b\n", "no rows"),
        (b"a,b\n1,2\n3,4\n5,6,7\n1,2\n", "line 4 has more cells"),
        (b"a,b\n" + b"1,2\n" * 300 + b"5,6,7\n", "line 302 has more cells"),
        (b'a,b\n1,2\n3,4\n5,"6\n', "quotation mark"),
        (b'a,note,b\n1,x,2\n3,",4\n5,y,6\n\n7,",8\n9,z,1\n', "quotation mark in line 3"),
        (b'a;note\r\n1;x\r\n3;"\r\n7;"\r\n9;z\r\n', "quotation mark in line 3"),
        (b"a;b\n1,234;x\n2,345;y\n", "'a' may mark decimals or thousands"),
        ("a,b\n1,Zoë\n".encode("cp1252"), "not UTF-8"),
        (b"PK\x03\x04 broken", "workbook cannot be opened"),
        (b"a,b\n" + b"".join(b"1,%d mg\n1,%d.5 g\n" % (n, n) for n in range(30)), "mixes the units g, mg"),
        (b"a," * 10_001 + b"a\n" + b"1," * 10_001 + b"1\n", "10,000 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_or_ambiguous_files_are_refused_with_the_cause(content, cause):
    with pytest.raises(Refused, match=cause):
        read_table(content)


def test_a_quoted_cell_may_have_several_lines_and_separators():
    table = read_table(b'a,note,b\n1,x,2\n3,"pain, left\nside",4\n5,"one\ntwo, three, four",6\n')
    assert table.column("b").values.tolist() == [2, 4, 6]
    assert len(read_table(b'a,note\n1,x\n3,"pain\nleft, right"\n5,y\n')) == 3


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_TABLE_BYTES + 1)
    with pytest.raises(Refused, match="256 MiB"):
        read_table(tmp_path / "huge.csv")


@given(
    st.lists(st.decimals(-(10**7), 10**7, places=2), min_size=2, max_size=8),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(";\t"),
)
def test_numbers_survive_any_grouping_and_decimal_mark(numbers, marks, separator):
    written = [f"{number:,.2f}".translate(str.maketrans(",.", marks)) for number in numbers]
    table = read_table("\n".join(f"x{separator}{cell}" for cell in ["value", *written]).encode())
    assert table.columns[1].values == pytest.approx([*map(float, numbers)])


@given(st.text(',;\t"\n\r 1.a<-/?', max_size=40))
def test_any_text_is_read_or_refused(text):
    try:
        found = describe(read_table(text.encode()))
    except Refused as refusal:
        assert str(refusal)
    else:
        assert found["rows"] > 0


def test_describe_agrees_with_pandas_and_points_at_outliers():
    values = pd.Series([*np.random.default_rng(0).random(99), np.nan, 50])
    found = describe(from_frame(pd.DataFrame({"n": "a", "x": values})))["columns"][1]
    assert [found[name] for name in ("mean", "sd", "min", "q1", "median", "q3", "max")] == pytest.approx(
        values.describe()[1:].tolist()
    )
    assert found["histogram"]["counts"] == np.histogram(values.dropna(), 20)[0].tolist()
    assert (found["missing"], found["outlier_lines"]) == (1, [101])


@pytest.mark.parametrize(("second", "ages"), [(",years,kg", [50, 60, 70]), ("z,40 y,70 kg", [40, 50, 60, 70])])
def test_a_row_of_units_is_skipped_under_expected_names_too(second, ages):
    text = f"name,age,weight\n{second}\na,50,80\nb,60,90\nc,70,85\n"
    table = read_table(text.encode(), expected={"age": Kind.NUMERIC, "weight": Kind.NUMERIC})
    assert table.column("age").values.tolist() == ages
