"""The workbook in which a member writes one period's answers."""

import io
import math
from decimal import Decimal
from typing import Any

lazy from xlsxwriter import Workbook

from peerveil.programme.kpi import Kpi
from peerveil.programme.programme import Programme
from peerveil.spreadsheets.numbers import ask

COLUMNS = {"KPI": 38, "Answer": 20, "Unit": 14, "Range": 28, "Definition": 64}
"""Headings and widths."""
_HEADER_ROW = 8
_INK, _MUTED, _RULE, _FIELD = "#17324D", "#5B6B7A", "#D5DCE3", "#FFF9E5"
_GUIDE = "Fill in the yellow cells, each in its unit. If you have no answer, leave it empty: 0 is an answer."


def template_bytes(programme: Programme, period: str, company: str = "") -> bytes:
    output = io.BytesIO()
    with Workbook(output, {"in_memory": True}) as book:
        book.set_properties({"title": f"{programme.name}, {period}"})
        sheet = book.add_worksheet("Answers")
        for column, width in enumerate(COLUMNS.values()):
            sheet.set_column(column, column, width)
        _write_heading(book, sheet, {"Programme": programme.name, "Period": period, "Company": company})
        for row, kpi in enumerate(programme.kpis, _HEADER_ROW + 1):
            _write_kpi(book, sheet, row, kpi)
        sheet.hide_gridlines(2)
        sheet.freeze_panes(_HEADER_ROW + 1, 0)
        sheet.set_selection(_HEADER_ROW + 1, 1, _HEADER_ROW + 1, 1)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.repeat_rows(_HEADER_ROW)
    return output.getvalue()


def _write_heading(book: Any, sheet: Any, labels: dict[str, str]) -> None:
    muted = book.add_format({"font_color": _MUTED, "indent": 1})
    title = book.add_format({"bold": True, "font_size": 18, "font_color": _INK, "indent": 1})
    sheet.write_string(0, 0, "Your key figures", title)
    sheet.set_row(0, 32)
    sheet.write_string(1, 0, _GUIDE, muted)
    value = book.add_format({"bold": True, "font_color": _INK, "num_format": "@"})
    for row, (label, text) in enumerate(labels.items(), 3):
        sheet.write_string(row, 0, label, muted)
        sheet.write_string(row, 1, text, value)
    # Saved as CSV, this number shows which decimal mark the member's spreadsheet uses.
    sheet.write_string(6, 0, "Example number", muted)
    sheet.write_number(6, 1, 1234.5, book.add_format({"font_color": _MUTED, "align": "left"}))
    style = {"bold": True, "font_color": "white", "bg_color": _INK, "valign": "vcenter", "indent": 1}
    for column, heading in enumerate(COLUMNS):
        align = "right" if heading == "Answer" else "left"
        sheet.write_string(_HEADER_ROW, column, heading, book.add_format(style | {"align": align}))
    sheet.set_row(_HEADER_ROW, 24)


def _write_kpi(book: Any, sheet: Any, row: int, kpi: Kpi) -> None:
    style = {"bottom": 1, "border_color": _RULE, "valign": "vcenter", "align": "left", "indent": 1}
    span = f"{_shown(kpi.range[0])} to {_shown(kpi.range[1])}"
    texts = (kpi.name, "", kpi.unit, span, kpi.definition)
    for column, text in enumerate(texts):
        colour = _MUTED if column else _INK
        sheet.write_string(
            row, column, text, book.add_format(style | {"text_wrap": True, "font_color": colour})
        )
    field = {"bg_color": _FIELD, "border": 1, "align": "right", "num_format": _number_format(kpi)}
    sheet.write_blank(row, 1, None, book.add_format(style | field))
    lines = max(
        sum(math.ceil(len(line) / (width - 3)) for line in text.splitlines())
        for text, width in zip(texts, COLUMNS.values(), strict=True)
    )
    sheet.set_row(row, min(8 + 15 * lines, 409))
    rule = {"validate": "decimal", "criteria": "between", "error_title": "Outside the range"}
    message = f"Write a number from {span} {kpi.unit}".strip() + ", or leave the cell empty."
    ends = {"minimum": f"{kpi.range[0]:f}", "maximum": f"{kpi.range[1]:f}"}
    sheet.data_validation(row, 1, row, 1, rule | ends | {"error_message": message})


def _number_format(kpi: Kpi) -> str:
    """General turns a typed 12% into a percent cell, which we can tell, but keeps ten digits in a CSV."""
    digits = max(end.adjusted() for end in kpi.range) + 1 + kpi.decimals
    if digits <= 10 or ask("percentIn", kpi.unit):
        return "General"
    return "#,##0" + ("." + "0" * kpi.decimals if kpi.decimals else "")


def _shown(number: Decimal) -> str:
    """With spaces between thousands, which mean the same in every country."""
    return f"{number:,f}".replace(",", "\u00a0")
