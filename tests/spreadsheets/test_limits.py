import gzip
import subprocess
import sys
from pathlib import Path
from struct import pack
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
import xlsxwriter
from spreadsheets.packing import parts_of, record, xlsb, zipped

from peerveil.spreadsheets.limits import MAX_BYTES, MAX_CELLS, MAX_ROWS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")

CAPPED_READ = """
import pathlib, resource, sys
from peerveil.errors import InputError
from peerveil.spreadsheets.reader import read_table
resource.setrlimit(resource.RLIMIT_AS, (600 << 20, 600 << 20))
try:
    read_table(pathlib.Path(sys.argv[1]))
except InputError as error:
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


def with_insert(tmp_path, part, before, insert):
    with xlsxwriter.Workbook(path := tmp_path / "table.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["id", *map(str, range(999))])
    parts = parts_of(path.read_bytes())
    assert before in parts[part]
    path.write_bytes(zipped({**parts, part: parts[part].replace(before, insert + before)}))
    return path


SHEET = "xl/worksheets/sheet1.xml"


@pytest.mark.parametrize(
    ("part", "before", "element"),
    [
        ("xl/styles.xml", b"</cellXfs>", b"<xf/>"),
        ("xl/workbook.xml", b"</sheets>", b"<a/>"),
        ("_rels/.rels", b"</Relationships>", b"<a/>"),
        ("xl/_rels/workbook.xml.rels", b"</Relationships>", b"<a/>"),
        ("xl/sharedStrings.xml", b"</sst>", b"<si/>"),
        (SHEET, b"</sheetData>", b"<c/>"),
        (SHEET, b"</worksheet>", b"<mergeCell/>"),
    ],
)
def test_millions_of_empty_elements(tmp_path, part, before, element):
    assert "1,000,000 XML tags" in refusal(with_insert(tmp_path, part, before, element * 8_000_000))


def test_xml_that_would_swell_in_the_parser(tmp_path):
    attributes = b"<a %b/>" % b" ".join(b'a%d=""' % each for each in range(1_000_000))
    entities = b'<!DOCTYPE a [<!ENTITY a "b">]>'
    for before, insert in [
        (b"<fonts", attributes),
        (b"<fonts", b"<a>" * 900_000),
        (b"<styleSheet", entities),
    ]:
        assert "is damaged" in refusal(with_insert(tmp_path, "xl/styles.xml", before, insert))


def test_merged_ranges_that_overlap(tmp_path):
    ranges = b'<mergeCell ref="A1:A1000"/>' * 11_000
    assert "merged cells" in refusal(with_insert(tmp_path, SHEET, b"</worksheet>", ranges))


def test_a_far_cell_in_another_spelling(tmp_path):
    cell = b"<row><x:c t='n' r = 'XFD1000000'><v>1</v></x:c></row>"
    assert "reach to row 1,000,000" in refusal(with_insert(tmp_path, SHEET, b"</sheetData>", cell))


def test_a_false_count_of_texts_costs_nothing(tmp_path):
    assert refusal(with_insert(tmp_path, "xl/sharedStrings.xml", b'1000">', b"9999999")) == ""


@pytest.mark.parametrize(
    ("rows", "columns", "text", "message"),
    [
        (10**6, 10**4, "x", "10,000,000 cells"),
        (10**12, 1, "x", "1,048,576 rows"),
        (1, 10**100, "x", "16,384 columns"),
        (1, 1, '<s c="9999999999"/>', "bytes when unpacked"),
        (10**6, 1, "x" * 1000, "bytes when unpacked"),
    ],
    ids=["cells", "rows", "columns", "spaces", "text"],
)
def test_an_ods_that_repeats_too_much(saved, rows, columns, text, message):
    cell = f'<table-cell number-columns-repeated="{columns}"><p>{text}</p></table-cell>'
    table = f'<table><table-row number-rows-repeated="{rows}">{cell}</table-row></table>'
    assert message in refusal(saved(zipped({"content.xml": f"<spreadsheet>{table}</spreadsheet>"})))


def test_a_far_cell_in_a_binary_workbook(saved):
    cells = record(0, pack("<I", 999_999)) + record(5, pack("<IId", 15_999, 0, 1))
    assert "reach to row 1,000,000 and column WQJ" in refusal(saved(xlsb(cells)))
    old = (Path(__file__).parent / "saved/sample.xls").read_bytes()
    far = old.replace(pack("<4H", 0xFD, 10, 0, 0), pack("<4H", 0xFD, 10, 65_535, 255))
    assert "reach to row 65,536 and column IV" in refusal(saved(far))


def test_a_zip_file_of_too_many_files(saved):
    assert "20,000 files" in refusal(saved(zipped(dict.fromkeys(map(str, range(20_001)), ""))))
