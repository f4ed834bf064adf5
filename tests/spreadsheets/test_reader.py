import gzip
import re
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from peerveil.errors import InputError
from peerveil.spreadsheets.reader import ReadOptions, read_table

HEADER = "Id,Town,Sales\n"
BODY = "a,Köln,1234.5\nb,Zürich,-20\nc,Genève,\n"
GERMAN = "Id;Town;Sales\na;Köln;1.234,50 €\nb;Zürich;(20,00 €)\nc;Genève;k.A.\n"
CLEAN = HEADER + BODY
SAVED = {
    "clean": CLEAN,
    "german": GERMAN,
    "title with commas": "Sales, by town, 2026\nAll firms, net, EUR\n\n" + GERMAN,
    "declared separator": "sep=;\r\n" + GERMAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "old line ends": CLEAN.replace("\n", "\r"),
    "header case": " ID ,town,S A L E S\n" + BODY,
    "export details": "Exported:,2026-01-05\n,,\n" + CLEAN,
    "units": HEADER + ",,(EUR)\n" + BODY,
    "dashes for units": HEADER + "-,-,-\n" + BODY,
    "labelled units": HEADER + "Unit,,EUR\n" + BODY,
    "types and units": HEADER + "text,text,EUR\n" + BODY,
    "upper headings": "Company,,Figures\n" + CLEAN,
    "guarded cells": CLEAN.replace("1234.5", '="1234.5"').replace("a,", '="a",'),
    "empty rows": CLEAN.replace("\nb", "\n\n , ,\nb") + ",,\n",
    "repeated header": CLEAN.replace("\nb", f"\n{HEADER}b"),
    "total and notes": CLEAN + "Total,,1214.5\n\nSource: accounts\nAll figures are before tax\n",
    "trailing separator": HEADER + BODY.replace("\n", ",\n"),
    "thousands": CLEAN.replace("1234.5", '"$1,234.50"'),
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
    "gzip": gzip.compress(CLEAN.encode()),
    **{name: GERMAN.encode(name) for name in ("cp1252", "utf-8-sig", "utf-16")},
}


@pytest.mark.parametrize("expect", [(), ("id", "sales")])
@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_clean_result(saved, form, expect):
    table = read_table(saved(SAVED[form]), expect=expect)
    assert table.ids("id") == ["a", "b", "c"]
    assert table.values("town") == ["Köln", "Zürich", "Genève"]
    assert table.values("sales") == [Decimal("1234.5"), -20, None]


@pytest.mark.parametrize(
    ("text", "message", "options", "expected"),
    [
        ("id,x\na,1.234\nb,5", "row 2, column B (x): '1.234' may have", {"decimal": "comma"}, [1234, 5]),
        ("id;nace;x\na;25.11;1.200\nb;24.1;5", "--decimal comma", {"decimal": "comma"}, [1200, 5]),
        ("id,x\na,50%\nb,100%", "--percent points", {"percent": "points"}, [50, 100]),
        ("id,x\na,50%\nb,100%", "--percent fraction", {"percent": "fraction"}, [0.5, 1]),
        ("id,x\na,1\nb,*", "--blank='*'", {"blank": ["*"]}, [1, None]),
        ("id,x\na,1\nb,#N/A", "row 3, column B (x): '#N/A' is a spread", {"blank": ["#n/a"]}, [1, None]),
        ("id,x\na,1\nb, -   ", "how accounts show zero", {"blank": ["-"]}, [1, None]),
        ("id,x\na,1\nb,2\nall,three", "row 4", {"last_row": 3}, [1, 2]),
    ],
)
def test_the_option_that_a_message_names_is_the_way_out(saved, text, message, options, expected):
    with pytest.raises(InputError, match=re.escape(message)):
        read_table(saved(text)).numbers("x")
    assert read_table(saved(text), ReadOptions(**options)).numbers("x") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("id,x\n", "no rows under the header"),
        ("id,xx y\na,1", "no column 'x'"),
        ("id,x,x\na,1,2", "'x (column B)', 'x (column C)'"),
        ("id,x\na,1\nA,2", "row 3, column A (id): 'A' is also in row 2"),
        ("id,x\na,1\n,2", "row 3, column A (id): the cell is empty"),
        ("id,x\nTotal,3\na,1\nb,2", "looks like a row of totals"),
        ("id,x\na,1,5\nb,2,5", "row 2 has 3 cells"),
        ("id,x,y\na,1,234,\nb,2,3", "row 2 has 4 cells"),
        ('id,x\na,"1\nb,2', "row 2: a cell is too long or its quotation marks"),
        ("id;x\na;1,5\nb;2.5", "row 3, column B (x): '2.5' does not fit the decimal comma"),
        ("id,x\na,€1\nb,$2", "row 3, column B (x): '$2' is in another currency"),
        ("id,x\na,1m", "'1m' has a unit or a scale"),
        ("id,x\na,\x1b[2J" + "\nb,1".join(map(str, range(99))), r"'\x1b[2J0'"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged gzip"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "is damaged"),
        (b"PK\x03\x04 and no more", "is damaged"),
    ],
)
def test_refusals_name_the_cause(saved, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        table = read_table(saved(text), expect=["id", "x"])
        table.numbers("x")
        table.ids("id")


def test_a_repeated_name_can_be_asked_for_by_its_column(saved):
    assert read_table(saved("id,x,x\na,1,2"), expect=["x (column C)"]).numbers("x (column C)") == [2]


def test_other_columns_settle_the_decimal_mark(saved):
    assert read_table(saved("id;x;y\na;4.726;1.542.627")).numbers("x") == [4726]
    assert read_table(saved("id,x,y\na,4.726,0.5")).numbers("x") == [Decimal("4.726")]


def test_a_heading_settles_percentages(saved):
    table = read_table(saved("id,Margin (%),BonusPercent\na,12%,5%"))
    assert (table.numbers("margin(%)"), table.numbers("bonuspercent")) == ([12], [5])


def test_codes_stay_text_and_na_is_a_region(saved):
    table = read_table(saved("zip,region\n01067,NA\n10115,n/a"))
    assert (table.values("zip"), table.values("region")) == (["01067", "10115"], ["NA", None])


def test_a_stray_word_does_not_turn_numbers_into_categories(saved):
    with pytest.raises(InputError, match="--blank='NI'"):
        read_table(saved("id,x\n" + "".join(f"a{n},{n}\n" for n in range(9)) + "z,NI")).values("x")


@pytest.mark.parametrize("cell", ["250 T€", "CAH", "<20", "5-10", "about 5"])
def test_no_message_advises_to_throw_data_away(saved, cell):
    with pytest.raises(InputError, match="row 3") as refusal:
        read_table(saved(f"id;x\na;1\nb;{cell}")).numbers("x")
    assert "--blank" not in str(refusal.value)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("101.0 102.0", "101 102"),
        ("101,00 A7", "101 A7"),
        ("1.0 1.1", "1.0 1.1"),
        ("01.00 02.00", "01.00 02.00"),
    ],
)
def test_ids_and_codes_that_were_floats_are_whole(saved, cells, expected):
    table = read_table(saved("id;x\n" + "".join(f"{cell};1\n" for cell in cells.split())))
    assert table.ids("id") == table.texts("id") == expected.split()


@pytest.mark.parametrize("units", ["-;-", "–;–", "[-];[-]", "---;---", "kg;-", "kg;cm"])
def test_a_row_of_units_is_no_row_of_a_table_without_ids(saved, units):
    table = read_table(saved(f"x;y\n{units}\n1;2\n3;4"))
    assert (table.numbers("x"), table.left_out) == ([1, 3], [2])


@pytest.mark.parametrize("expect", [(), ["x"], ["id"]])
def test_a_first_row_without_figures_is_data(saved, expect):
    table = read_table(saved("id;x;y\na;-;n/a\nb;1;2"), expect=expect)
    assert table.numbers("x") == [None, 1]


@pytest.mark.parametrize(
    "text", ["id;x\n;TEUR\na;5", "id;x\n-;in k€\na;€5", ";in thousands\nid;x\na;5", "id;x\na;5 T€"]
)
def test_a_scale_is_applied_where_a_unit_is_asked_for(saved, text):
    table = read_table(saved(text), expect=["id"])
    assert (table.numbers("x", "EUR"), table.numbers("x", "kEUR")) == ([5000], [5])
    with pytest.raises(InputError, match="'%'"):
        table.numbers("x", "%")


def test_a_number_can_spell_no_answer(saved):
    assert read_table(saved("id,x\na,-999\nb,0.5"), ReadOptions(blank=["-999"])).numbers("x") == [None, 0.5]


@pytest.mark.parametrize(
    "last", ["Total,Paris,5", "Delta Tool Works Ltd,,", "\nDelta Tool Works Ltd", "d,,5"]
)
def test_a_last_row_with_a_company_is_kept(saved, last):
    table = read_table(saved(CLEAN + last), expect=["id"])
    assert (len(table), table.left_out) == (4, [])


def test_a_table_without_names_is_refused(saved):
    with pytest.raises(InputError, match="row 1 holds numbers"):
        read_table(saved("1,2\n3,4"))


def test_a_wrong_encoding_is_named(saved):
    with pytest.raises(InputError, match="is not utf-8 text"):
        read_table(saved(GERMAN, "cp1252"), ReadOptions(encoding="utf-8"))


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([*",,;\n\n\"' \0x1.%é", "id", "Total", "n/a"]), max_size=30).map("".join))
def test_any_text_is_read_or_refused(saved, text):
    try:
        table = read_table(saved(text))
        assert all(len(table.values(name)) == len(table) for name in table.columns)
    except InputError as error:
        assert "table.csv" in str(error)
