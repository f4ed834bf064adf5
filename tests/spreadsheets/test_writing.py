from decimal import Decimal

import pytest

from peerveil.spreadsheets.reader import read_table
from peerveil.spreadsheets.writing import csv_bytes, write_table


def test_formulas_are_disarmed_and_numbers_are_plain():
    row = ["=1+1", "@a", "-x", "a;=b", -5, Decimal("1E+3"), 1e-7, None]
    assert csv_bytes(["+h"], [row]) == b"'+h\r\n'=1+1,'@a,'-x,\"a;=b\",-5,1000,0.0000001,\r\n"


@pytest.mark.parametrize(("name", "start"), [("out.csv", b"\xef"), ("out.XLSX", b"PK")])
def test_what_is_written_reads_back(tmp_path, name, start):
    texts = ["=SUM(A1)", "'Tis", "+44 20", 'a,"b"', "two\nlines", "Müller", "007"]
    write_table(tmp_path / name, ["=text", "x"], [[text, Decimal("-1.234")] for text in texts])
    assert (tmp_path / name).read_bytes().startswith(start)
    table = read_table(tmp_path / name)
    assert table.texts("=text") == texts
    assert set(table.numbers("x")) == {Decimal("-1.234")}


def test_csv_keeps_texts_that_look_like_a_guard_or_a_blank(tmp_path):
    write_table(tmp_path / "out.csv", ["text", "x"], [["'=quoted", 1], ["-", 2]])
    assert read_table(tmp_path / "out.csv").texts("text") == ["'=quoted", "-"]
