"""The workbook in which a member writes one period's entries. Its rows are those of reading/template_rows.js.

The provider serves it, so it holds nothing that a member has entered.
"""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, takewhile
from typing import Any, Literal

lazy from xlsxwriter import Workbook

from peerveil.programme.programme import Programme
from peerveil.programme.quantity import YES_NO, Quantity
from peerveil.spreadsheets.numbers import ask

_WIDTHS = {
    "KPI": 38,
    "Question": 44,
    "Answer": 24,
    "Unit": 14,
    "Required": 12,
    "Range": 32,
    "Allowed": 44,
    "Definition": 56,
}
_SHEET, _LISTS = "Answers", "Lists"
_BELOW_LABELS = 8
_MAX_FORMULA = 8192
_INK, _MUTED, _RULE, _BAND, _LINK = "#17324D", "#5B6B7A", "#D5DCE3", "#E4EBF2", "#0B5CAD"
_FIELD, _MISSING = "#FFF9E5", "#FFE0B2"
_GUIDE = "Fill in the yellow cells, each in its unit. If you have no answer, leave it empty: 0 is an answer."
_REQUIRED = " The orange ones are required."


@dataclass(frozen=True)
class _Row:
    number: int
    """From 0."""
    kind: Literal["section", "entry", "option", "heading", "formula"]
    cells: list[str]
    name: str = ""


def template_bytes(programme: Programme, period: str, company: str = "") -> bytes:
    output = io.BytesIO()
    with Workbook(output, {"in_memory": True}) as book:
        book.set_properties({"title": f"{programme.name}, {period}"})
        _Template(book, programme).write({"Programme": programme.name, "Period": period, "Company": company})
    return output.getvalue()


class _Template:
    def __init__(self, book: Any, programme: Programme) -> None:
        layout = ask("templateOf", programme.model_dump(mode="json", include={"questions", "kpis"}))
        sections = sum(row["kind"] == "section" for row in layout["rows"])
        self._header = _BELOW_LABELS + (sections + 1 if sections else 0)
        self._headings: list[str] = layout["headings"]
        self._rows = [_Row(number, **row) for number, row in enumerate(layout["rows"], self._header + 1)]
        self._asked = {each.name: each for each in programme.asked}
        self._book, self._sheet = book, book.add_worksheet(_SHEET)
        self._lists: dict[tuple[str, ...], str] = {}
        self._format = cache(lambda **style: book.add_format({"valign": "vcenter", "indent": 1} | style))

    def write(self, labels: dict[str, str]) -> None:
        sheet = self._sheet
        self._write_head(labels)
        for row in self._rows:
            if row.kind in ("section", "heading"):
                self._write_band(row)
            else:
                self._write_texts(row)
            if row.name:
                self._write_field(row, self._asked[row.name])
        for line, section in enumerate((row for row in self._rows if row.kind == "section"), _BELOW_LABELS):
            self._write_progress(line, section)
        if self._header == _BELOW_LABELS:  # with the list of sections, too little would be left to scroll
            sheet.freeze_panes(self._header + 1, 0)
        first = next(row.number for row in self._rows if row.name)
        sheet.set_selection(first, 1, first, 1)
        sheet.hide_gridlines(2)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.repeat_rows(self._header)

    def _write_head(self, labels: dict[str, str]) -> None:
        sheet, muted = self._sheet, self._format(font_color=_MUTED)
        sheet.write_string(0, 0, "Your key figures", self._format(bold=True, font_size=18, font_color=_INK))
        sheet.set_row(0, 32)
        sheet.write_string(1, 0, _GUIDE + _REQUIRED * ("Required" in self._headings), muted)
        for row, (label, text) in enumerate(labels.items(), 3):
            sheet.write_string(row, 0, label, muted)
            sheet.write_string(row, 1, text, self._format(bold=True, font_color=_INK, num_format="@"))
        # Saved as CSV, this number shows which decimal mark the member's spreadsheet uses.
        sheet.write_string(6, 0, "Example number", muted)
        sheet.write_number(6, 1, 1234.5, muted)
        for column, heading in enumerate(self._headings):
            align = "right" if heading == "Answer" else "left"
            style = self._format(bold=True, font_color="white", bg_color=_INK, align=align)
            sheet.write_string(self._header, column, heading, style)
            sheet.set_column(column, column, _WIDTHS[heading])
        sheet.set_row(self._header, 24)

    def _write_band(self, row: _Row) -> None:
        style = self._format(bold=True, font_size=12, font_color=_INK, bg_color=_BAND)
        self._sheet.write_row(row.number, 0, [None] * len(self._headings), style)
        self._sheet.write_string(row.number, 0, row.cells[0], style)
        self._sheet.set_row(row.number, 28)

    def _write_texts(self, row: _Row) -> None:
        texts = row.cells + [""] * (len(self._headings) - len(row.cells))
        for column, text in enumerate(texts):
            style = self._format(
                bottom=1,
                border_color=_RULE,
                text_wrap=True,
                font_color=_MUTED if column else _INK,
                indent=3 if row.kind == "option" else 1,
            )
            self._sheet.write_string(row.number, column, text, style)
        lines = max(
            sum(math.ceil(len(line) / (_WIDTHS[heading] - 3)) for line in text.splitlines())
            for text, heading in zip(texts, self._headings, strict=True)
        )
        self._sheet.set_row(row.number, min(8 + 15 * lines, 409))

    def _write_field(self, row: _Row, quantity: Quantity) -> None:
        sheet, place = self._sheet, (row.number, 1, row.number, 1)
        if quantity.multiple and row.kind == "entry":
            return
        # As text, so that the option 1-5 does not become a date.
        shown = "@" if quantity.options else _number_format(quantity)
        style = self._format(bg_color=_FIELD, border=1, border_color=_RULE, align="right", num_format=shown)
        sheet.write_blank(row.number, 1, None, style)
        if quantity.required:
            fields = [each for each in self._rows if each.name == row.name] if quantity.multiple else [row]
            orange = self._format(bg_color=_MISSING, indent=0)
            is_empty = f"=COUNTA({_answers_in(fields)})=0"
            sheet.conditional_format(*place, {"type": "formula", "criteria": is_empty, "format": orange})
        sheet.data_validation(*place, self._rule(row, quantity))

    def _rule(self, row: _Row, quantity: Quantity) -> dict[str, object]:
        if quantity.kind == "yes-no" or quantity.multiple:  # Ja and x are understood too
            return {"validate": "list", "source": list(YES_NO), "show_error": False}
        if quantity.options:
            return {
                "validate": "list",
                "source": self._list_of(quantity.options),
                "error_title": "Not among the options",
                "error_message": "Choose from the list, or leave the cell empty.",
            }
        span = f"{row.cells[-2]} {quantity.unit}".strip()
        return {
            "validate": "decimal",
            "criteria": "between",
            "minimum": f"{quantity.range[0]:f}",
            "maximum": f"{quantity.range[1]:f}",
            "error_title": "Outside the range",
            "error_message": f"Write a number {span}, or leave the cell empty.",
        }

    def _list_of(self, options: tuple[str, ...]) -> str:
        """On a hidden sheet, since a list in the rule itself can hold no comma, and only 255 characters."""
        if options not in self._lists:
            sheet = self._book.get_worksheet_by_name(_LISTS) or self._book.add_worksheet(_LISTS)
            sheet.hide()
            first = sum(map(len, self._lists))
            for row, option in enumerate(options, first):
                sheet.write_string(row, 0, option)
            self._lists[options] = f"={_LISTS}!$A${first + 1}:$A${first + len(options)}"
        return self._lists[options]

    def _write_progress(self, line: int, section: _Row) -> None:
        """In the section's heading, and in its `line` of the list at the top. Each links to the other."""
        sheet, below = self._sheet, self._rows[section.number - self._header :]
        rows = list(takewhile(lambda row: row.name, below))
        count = f" of {sum(row.kind == 'entry' for row in rows)} filled in"
        formula = f'={self._filled_in(rows)}&"{count}"'
        link = {"font_color": _LINK, "underline": 1}
        if len(formula) <= _MAX_FORMULA:
            for number, style in ((line, {}), (section.number, {"bg_color": _BAND, "align": "right"})):
                sheet.write_formula(number, 1, formula, self._format(font_color=_MUTED, **style), f"0{count}")
        down = f"internal:{_SHEET}!B{rows[0].number + 1}"
        sheet.write_url(line, 0, down, self._format(**link), section.cells[0])
        up = f"internal:{_SHEET}!A{line + 1}"
        back = self._format(bg_color=_BAND, **link)
        sheet.write_url(section.number, len(self._headings) - 2, up, back, "Back to the list of sections")

    def _filled_in(self, rows: Sequence[_Row]) -> str:
        """A multiple choice counts once, however many of its rows are filled."""
        runs = groupby(rows, lambda row: self._asked[row.name].multiple and row.name)
        return "+".join(
            ("SIGN(COUNTA({}))" if multiple else "COUNTA({})").format(_answers_in(list(run)))
            for multiple, run in runs
        )


def _answers_in(rows: Sequence[_Row]) -> str:
    return f"$B${rows[0].number + 1}:$B${rows[-1].number + 1}"


def _number_format(quantity: Quantity) -> str:
    """General turns a typed 12% into a percent cell, which we can tell, but keeps ten digits in a CSV."""
    digits = max(end.adjusted() for end in quantity.range) + 1 + quantity.decimals
    if digits <= 10 or ask("percentIn", quantity.unit):
        return "General"
    return "#,##0" + ("." + "0" * quantity.decimals if quantity.decimals else "")
