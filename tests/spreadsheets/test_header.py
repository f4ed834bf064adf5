import re

import pytest

from peerveil.errors import InputError
from peerveil.spreadsheets.reader import read_table

BODY = "A;x;100;30\nB;y;200;60\n"
HEADERS = [
    "Bank;Type;Result;\n;;Interest;Total\n",
    "Bank;Type;Result;Result\n;;Interest;Total\n",
    "Bank;Type;Result;\nBank;Type;Interest;Total\n",
    ";;Result;\nBank;Type;Interest;Total\n",
    "Banks in 2026\n\nBank;Type;Result;\n;;Interest;Total\n;;EUR;EUR\n",
    ";;2026;\n;;Result;\nBank;Type;Interest;Total\n",
]


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize("expect", [(), ["Bank"], ["Bank", "Interest", "Total"], ["Bank", "Result / Total"]])
def test_lower_headings_can_be_asked_for(saved, header, expect):
    table = read_table(saved(header + BODY), expect=expect)
    assert table.ids("bank") == ["A", "B"]
    assert table.numbers("Interest") == [100, 200]
    assert (
        table.numbers("total") == table.numbers("Result / Total") == table.numbers("result total") == [30, 60]
    )


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize("expect", [["Result"], ["Bank", "Result"]])
def test_a_spanning_heading_is_refused_with_the_choices(saved, header, expect):
    with pytest.raises(InputError, match=r"'Result' heads several columns.*Interest.*Total"):
        read_table(saved(header + BODY), expect=expect).numbers("Result")


def test_a_repeated_lower_heading_takes_the_upper_one(saved):
    table = read_table(saved(";2025;;2026;\nBank;Sales;Costs;Sales;Costs\nA;1;2;3;4"), expect=["Bank"])
    assert table.numbers("2026 / Sales") == [3]
    with pytest.raises(InputError, match=re.escape("one of '2025 / Sales', '2026 / Sales'")):
        table.numbers("Sales")


def test_years_can_be_lower_headings(saved):
    table = read_table(saved("Bank;Sales;\n;2025;2026\nA;1;2"), expect=["Bank"])
    assert (table.columns, table.numbers("Sales 2026")) == (["Bank", "2025", "2026"], [2])


def test_merged_headings(workbook):
    def merge(sheet):
        sheet.merge_cells("A1:A2")
        sheet.merge_cells("B1:C1")

    rows = [["Bank", "Result"], [None, "Interest", "Total"], ["A", 100, 30]]
    table = read_table(workbook(merge, Data=rows), expect=["Bank"])
    assert (table.columns, table.numbers("Total")) == (["Bank", "Interest", "Total"], [30])


def test_a_row_with_several_of_one_columns_names_is_no_header(saved):
    table = read_table(
        saved("Firm;Kind;Status\nAlpha;Company;Member"), expect=[("company", "firm", "member")]
    )
    assert table.ids("firm") == ["Alpha"]
