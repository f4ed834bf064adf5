import re
from datetime import date
from decimal import Decimal
from zipfile import ZipFile

import pytest
import xlsxwriter

from peerveil.errors import InputError
from peerveil.spreadsheets.reader import ReadOptions, read_table

ROWS = [["id", "x"], ["a", 0.125], ["b", 0.1 + 0.2]]
SHEET = "xl/worksheets/sheet1.xml"
DIALECTS = {
    "usual": lambda xml: xml,
    "no references": lambda xml: re.sub(rb' r="\w+"', b"", xml),
    "reference last": lambda xml: re.sub(rb'<c( r="\w+")([^>/]*)', rb"<c\2\1", xml),
    "prefixed": lambda xml: re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x="),
}


def rewritten(path, change):
    with ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, change(part) if name == SHEET else part)
    return path


def formatted(number_format, cells=("B2", "B3")):
    def edit(sheet):
        for cell in cells:
            sheet[cell].number_format = number_format

    return edit


def test_cells_read_as_the_spreadsheet_shows_them(workbook):
    table = read_table(workbook(Data=[["id", "x", "day"], [94600082111, 0.1 + 0.2, date(2026, 1, 5)]]))
    assert table.ids("id") == ["94600082111"]
    assert (table.values("x"), table.values("day")) == ([Decimal("0.3")], ["2026-01-05"])


def test_the_table_is_found_behind_a_cover_sheet(workbook):
    assert len(read_table(workbook(Cover=[["About"], ["these figures"]], Data=ROWS))) == 2


def test_two_tables_need_a_choice(workbook):
    path = workbook(Old=ROWS, New=ROWS[:2])
    with pytest.raises(InputError, match=r"'Old', 'New'\. Name the one to read with --sheet"):
        read_table(path, expect=["id"])
    assert len(read_table(path, ReadOptions(sheet="new"))) == 1


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("number_format", ["0%", "0.0 %;[Red]-0.0 %"])
def test_a_percent_cell_needs_a_unit(workbook, number_format, dialect):
    table = read_table(rewritten(workbook(formatted(number_format), Data=ROWS), DIALECTS[dialect]))
    assert table.numbers("x", "%") == [Decimal("12.5"), 30]
    with pytest.raises(InputError, match=re.escape("sheet 'Data', row 2, column B (x): '12.5%' is a perc")):
        table.numbers("x")


@pytest.mark.parametrize("number_format", ['0.0"%"', r"0.0\%", "0.0_%"])
def test_a_percent_sign_that_only_decorates_does_not_scale(workbook, number_format):
    assert read_table(workbook(formatted(number_format), Data=ROWS)).numbers("x", "%")[0] == 0.125


@pytest.mark.parametrize(
    ("number_format", "values", "shown"),
    [
        ("00.00", (1.1, 10), ["01.10", "10.00"]),
        ("0.00", (10.1, 25.11), ["10.10", "25.11"]),
        ("00000", (1067, 123456), ["01067", "123456"]),
        ('"M-"0000', (7, 1006), ["M-0007", "M-1006"]),
        ('00"."00', (110, 2511), ["01.10", "25.11"]),
        ("0.0", (101, 102), ["101", "102"]),
        ("0", (1.5, 2), ["1.5", "2"]),
        ("#,##0", (1000, 2), ["1000", "2"]),
    ],
)
def test_a_code_is_read_as_it_is_shown(workbook, number_format, values, shown):
    table = read_table(
        workbook(formatted(number_format), Data=[["id", "x"], *zip("ab", values, strict=True)])
    )
    assert table.ids("x") == table.texts("x") == shown
    assert table.numbers("x") == [Decimal(str(value)) for value in values]
    if number_format in ("00.00", "0.00", "00000"):
        assert list(map(str, table.values("x"))) == shown


@pytest.mark.parametrize(
    ("number_format", "in_euros"),
    [('0 "kEUR"', 5000), ('0, "kEUR"', 5), ("0,,", 5), ("[$€-407]0", 5), ('0 "net"', 5)],
)
def test_a_formats_scale_is_applied_where_a_unit_is_asked_for(workbook, number_format, in_euros):
    table = read_table(workbook(formatted(number_format, ["B2"]), Data=[["id", "x"], ["a", 5]]))
    assert (table.numbers("x", "EUR"), table.numbers("x")) == ([in_euros], [5])


def test_a_formats_currency_must_be_the_one_asked_for(workbook):
    with pytest.raises(InputError, match=re.escape("'0.125 $' has a unit or a scale that the unit 'EUR'")):
        read_table(workbook(formatted("[$$-409]#,##0"), Data=ROWS)).numbers("x", "EUR")


@pytest.mark.parametrize("other", ["[$$-409]0", '0 "k€"'])
def test_a_column_has_one_currency_and_scale(workbook, other):
    def edit(sheet):
        sheet["B2"].number_format, sheet["B3"].number_format = '0 "€"', other

    with pytest.raises(InputError, match=r"row 3, column B .*another currency or scale"):
        read_table(workbook(edit, Data=ROWS)).numbers("x")


def test_a_fraction_among_percent_cells_is_refused(workbook):
    with pytest.raises(InputError, match=re.escape("may mean 0.3% or 30%")):
        read_table(workbook(formatted("0%", ["B2"]), Data=ROWS)).numbers("x", "%")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_formula_without_a_result_is_no_blank(workbook, dialect):
    path = rewritten(workbook(Data=[*ROWS, ["c", "=B2*2"]]), DIALECTS[dialect])
    with pytest.raises(InputError, match=r"row 4, column B .*no stored result"):
        read_table(path).numbers("x")


def test_a_formulas_stand_in_zero_is_no_answer_but_its_result_is(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "table.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "x", "y"])
        sheet.write_row(1, 0, ["a", "=1+1"])
        sheet.write_formula(1, 2, "=1+2", None, 3)
    table = read_table(tmp_path / "table.xlsx")
    assert table.numbers("y") == [3]
    with pytest.raises(InputError, match="no stored result"):
        table.numbers("x")


def test_a_formula_that_gives_the_empty_text_is_blank(workbook):
    empty = b'<c r="B2" t="str"><f>""</f><v></v></c>'
    path = rewritten(workbook(Data=ROWS), lambda xml: re.sub(rb'<c r="B2".*?</c>', empty, xml))
    assert read_table(path).numbers("x")[0] is None


@pytest.mark.parametrize("cell", ["#DIV/0!", True, date(2026, 5, 1)])
def test_what_is_no_number_is_refused(workbook, cell):
    with pytest.raises(InputError, match="row 4, column B"):
        read_table(workbook(Data=[*ROWS, ["c", cell]])).numbers("x")


def test_a_merged_label_belongs_to_each_of_its_rows(workbook):
    path = workbook(lambda sheet: sheet.merge_cells("B2:B3"), Data=[["id", "sector"], ["a", "Steel"], ["b"]])
    assert read_table(path).texts("sector") == ["Steel", "Steel"]
