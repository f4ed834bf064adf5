import gzip
import subprocess
import sys
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
import xlsxwriter

from peerveil.spreadsheets.limits import MAX_BYTES, MAX_CELLS, MAX_ROWS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")

CAPPED_READ = """
import pathlib, resource, sys
from peerveil.errors import LimitError
from peerveil.spreadsheets.reader import read_table
resource.setrlimit(resource.RLIMIT_AS, (600 << 20, 600 << 20))
try:
    read_table(pathlib.Path(sys.argv[1]))
except LimitError as error:
    print(error)
"""


def refusal(path):
    command = [sys.executable, "-c", CAPPED_READ, path]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout


def test_a_large_file(saved):
    with (path := saved("id")).open("ab") as file:
        file.truncate(10 * MAX_BYTES)
    assert "200,000,000 bytes" in refusal(path)


def test_a_gzip_bomb(saved):
    assert "bytes when unpacked" in refusal(saved(gzip.compress(b"0" * 10**7) * 500))


def test_too_many_rows_columns_or_cells(saved):
    assert "1,048,576 rows" in refusal(saved("1\n" * (MAX_ROWS + 1)))
    assert "16,384 columns" in refusal(saved("a," * 20_000))
    assert "10,000,000 cells" in refusal(saved(("1," * 100 + "\n") * (MAX_CELLS // 100)))


def test_a_workbook_that_unpacks_too_far(workbook):
    path = workbook(Data=[["id"], ["a"]])
    with ZipFile(path, "a", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/filler.xml", bytes(MAX_BYTES))
    assert "bytes when unpacked" in refusal(path)


def test_one_far_cell(workbook):
    path = workbook(lambda sheet: sheet.cell(1_000_000, 16_000, "x"), Data=[["id"], ["a"]])
    assert "reach to row 1,000,000 and column WQJ" in refusal(path)


def test_one_long_text_in_many_cells(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "table.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["x" * 32_000] * 30_000)
    assert "bytes when unpacked" in refusal(tmp_path / "table.xlsx")
