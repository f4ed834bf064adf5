"""A member's answers: our template, or any table with a row or a column for each KPI.

They are found by the code that the member's page runs, in the browser's reading/answers.js.
"""

import math
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from peerveil.errors import InputError
from peerveil.programme.programme import Programme
from peerveil.spreadsheets.loading import load
from peerveil.spreadsheets.numbers import Unreadable, ask
from peerveil.spreadsheets.reader import NO_OPTIONS, ReadOptions
from peerveil.spreadsheets.sheet import Cell, Sheet, quoted


@dataclass(frozen=True)
class Reading:
    answers: dict[str, Decimal] = field(repr=False)
    """By the programme's KPI names, neither rounded nor checked against the range. A blank is absent."""
    ignored: list[str]
    """Entries that match no KPI."""


def read_answers(path: Path, programme: Programme, period: str, options: ReadOptions = NO_OPTIONS) -> Reading:
    content = load(path, options.sheet, options.encoding)
    found = ask(
        "answersIn",
        str(path),
        content if isinstance(content, str) else list(map(_grid, content)),
        programme.model_dump(mode="json", include={"name", "kpis"}),
        period,
        {"headerRow": options.header_row, "lastRow": options.last_row, "decimal": options.decimal},
    )
    answers = {}
    for each in found["answers"]:
        spelling = options.spelling(each["unit"], each["mark"], each["decimals"])
        try:
            if (value := spelling.number(each["text"])) is not None:
                answers[each["name"]] = value
        except Unreadable as refusal:
            about = quoted(each["name"])[1:-1]
            raise InputError(
                f"{each['place']} ({about}): {spelling.explain(each['text'], refusal)}"
            ) from None
    return Reading(answers, found["ignored"])


def _grid(sheet: Sheet) -> dict[str, object]:
    rows = [list(map(_cell, cells)) for cells in sheet.rows]
    return {"name": sheet.name, "hiddenColumns": sorted(sheet.hidden_columns), "rows": rows}


def _cell(cell: Cell) -> str | tuple[float, str]:
    return (
        (cell, getattr(cell, "format", "")) if isinstance(cell, float) and math.isfinite(cell) else str(cell)
    )
