"""A member's answers: our template, or any table with a row or a column for each KPI."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

from peerveil.errors import InputError
from peerveil.programme.kpi import Kpi
from peerveil.programme.programme import Programme
from peerveil.spreadsheets import layout
from peerveil.spreadsheets.answer_sheet import (
    ANSWER_HEADINGS,
    EXAMPLE,
    KPI_HEADINGS,
    PERIOD,
    PROGRAMME,
    AnswerSheet,
    Entry,
    other_period,
)
from peerveil.spreadsheets.headings import PERIOD_HEADINGS, period_key, same_frequency, scale_in
from peerveil.spreadsheets.loading import load_sheets
from peerveil.spreadsheets.numbers import CURRENCIES, FRACTION_WORDS, PERCENT_WORDS, Unreadable
from peerveil.spreadsheets.reader import NO_OPTIONS, ReadOptions
from peerveil.spreadsheets.sheet import Sheet, closest, key, letters, listed, quoted, text_of


@dataclass(frozen=True)
class Reading:
    answers: dict[str, Decimal] = field(repr=False)
    """By the programme's KPI names, neither rounded nor checked against the range. A blank is absent."""
    ignored: list[str]
    """Entries that match no KPI."""


def read_answers(path: Path, programme: Programme, period: str, options: ReadOptions = NO_OPTIONS) -> Reading:
    kpis = {key(f"{kpi.name}{a}{kpi.unit}{b}"): kpi for kpi in programme.kpis for a, b in ("()", "[]")}
    kpis |= {key(kpi.name): kpi for kpi in programme.kpis}
    sheets = load_sheets(path, options.sheet, options.encoding, {*kpis, *KPI_HEADINGS, *ANSWER_HEADINGS})
    found = [page for sheet in sheets if (page := AnswerSheet(sheet, kpis, period, options)).places]
    if not found:
        for sheet in sheets:
            _check_labels(sheet, range(len(sheet.rows)), programme.name, period)
        raise InputError(
            f"{path} names none of the programme's KPIs: {listed((kpi.name for kpi in programme.kpis), 5)}. "
            "Fill in the template, or use these names in a table with the columns KPI and Answer."
        )
    found = [page for page in found if page.has_numbers()] or found[:1]
    sheet = layout.only_sheet([page.sheet for page in found], "KPIs")
    top, entries = found[0].entries()
    taken = {entry.row for entry in entries if key(entry.name) in kpis}
    rest = [row for row, cells in enumerate(sheet.rows) if row not in taken and cells != sheet.rows[top]]
    example = _check_labels(sheet, rest, programme.name, period)

    matched: dict[str, tuple[Kpi, Entry]] = {}
    for entry in entries:
        if kpi := kpis.get(key(entry.name)):
            _check_entry(sheet, kpi, entry, matched)
            matched[kpi.name] = kpi, entry
    _check_scale(sheet, top, matched.values(), {key(programme.name), *kpis})
    others = [entry for entry in entries if key(entry.name) not in kpis]
    _check_spellings(sheet, others, [kpi.name for kpi in programme.kpis if kpi.name not in matched])

    cells = [(kpi, entry, sheet.cell(entry.row, entry.column)) for kpi, entry in matched.values()]
    texts = [(text_of(cell), kpi.unit) for kpi, _, cell in cells if isinstance(cell, str)]
    spelling = options.spelling([(example, ""), *texts])
    answers = {}
    for kpi, entry, cell in cells:
        try:
            if (value := spelling.number(cell, kpi.unit)) is not None:
                answers[kpi.name] = value
        except Unreadable as refusal:
            problem = spelling.explain(cell, refusal, kpi.unit)
            raise sheet.fault(entry.row, entry.column, kpi.name, problem) from None
    return Reading(answers, [entry.name for entry in others])


def _check_labels(sheet: Sheet, rows: Iterable[int], programme: str, period: str) -> str:
    """Check the programme and period where they are named, and return the example number, if it is text."""
    example = ""
    for row in rows:
        for (_, label), (column, value) in pairwise(sheet.filled(row).items()):
            name = key(label).rstrip(":")
            if name == key(PROGRAMME) and key(value) != key(programme):
                problem = (
                    f"the file is for the programme {quoted(value)}, and these answers are to be for "
                    f"{quoted(programme)}. Fill in that programme's template."
                )
                raise sheet.fault(row, column, "", problem)
            named = period_key(value)
            is_period = name == key(PERIOD) or (
                name in PERIOD_HEADINGS and same_frequency(named, key(period))
            )
            if is_period and named != key(period):
                raise other_period(sheet, row, column, value, period)
            if name == key(EXAMPLE) and sheet.separator:
                example = value
            break
    return example


def _check_entry(sheet: Sheet, kpi: Kpi, entry: Entry, earlier: dict[str, tuple[Kpi, Entry]]) -> None:
    if kpi.name in earlier:
        first = earlier[kpi.name][1]
        problem = (
            f"this KPI is also at row {first.row + 1}, column {letters(first.column)}. Keep one of the two."
        )
        raise sheet.fault(entry.row, entry.column, kpi.name, problem)
    if entry.unit and kpi.unit and _has_answer(sheet, entry) and not _same_unit(entry.unit, kpi.unit):
        problem = (
            f"the file gives the unit {quoted(entry.unit)}, and the programme asks for {quoted(kpi.unit)}. "
            "Convert the answer if they differ, and write the programme's unit."
        )
        raise sheet.fault(entry.row, entry.column, kpi.name, problem)


def _check_scale(sheet: Sheet, top: int, matched: Iterable[tuple[Kpi, Entry]], ours: set[str]) -> None:
    """A scale over the answers must be their KPI's. `ours` are the programme's own words."""
    above = [(row, cells) for row in range(top) if len(cells := sheet.filled(row)) == 1]
    titles = [(row, column, text) for row, cells in above for column, text in cells.items() if scale_in(text)]
    for kpi, entry in matched:
        if entry.unit or key(kpi.unit) in PERCENT_WORDS | FRACTION_WORDS or not _has_answer(sheet, entry):
            continue
        own = scale_in(f"({kpi.unit}") or scale_in(kpi.name)
        for row, column, text in (*titles, (top, entry.column, sheet.text(top, entry.column))):
            if key(text) not in ours and scale_in(f"({text}") not in (None, own):
                problem = (
                    f"{quoted(text)} names a scale that {quoted(kpi.name)} is not asked in, and none is "
                    f"applied. Give its answer in {quoted(kpi.unit) if kpi.unit else 'full'}, "
                    "and delete those words."
                )
                raise sheet.fault(row, column, "", problem)


def _check_spellings(sheet: Sheet, unknown: list[Entry], absent: list[str]) -> None:
    """An answer under a slightly wrong name would otherwise be sealed as a blank."""
    for entry in unknown:
        if absent and _has_answer(sheet, entry):
            bare = re.sub(r"\s*[(\[].*", "", entry.name)
            if similar := closest(entry.name, absent) or closest(bare, absent):
                problem = (
                    f"the programme has no such KPI. Is it {quoted(similar)}? Correct the name, or if it is "
                    "something else, delete the entry."
                )
                raise sheet.fault(entry.row, entry.column, entry.name, problem)


def _has_answer(sheet: Sheet, entry: Entry) -> bool:
    return any(map(str.isdigit, sheet.text(entry.row, entry.column)))


def _same_unit(one: str, other: str) -> bool:
    units = {key(one), key(other)}
    currencies = [set(CURRENCIES.get(unit, ())) for unit in units]
    return len(units) == 1 or units <= PERCENT_WORDS or bool(currencies[0] & currencies[1])
