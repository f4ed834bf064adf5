import openpyxl
import pytest


@pytest.fixture
def saved(tmp_path):
    """Saves text or bytes as a file."""

    def save(content, encoding="utf-8"):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save


@pytest.fixture
def workbook(tmp_path):
    """Saves sheets of rows as a workbook. `edit` gets the last sheet."""

    def save(edit=lambda sheet: None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        edit(sheet)
        book.save(tmp_path / "table.xlsx")
        return tmp_path / "table.xlsx"

    return save
