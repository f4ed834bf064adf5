"""Where the answers lie on a sheet: in a column beside the KPIs, or in a row under them."""

from collections import Counter
from typing import NamedTuple

from peerveil.errors import InputError
from peerveil.programme.kpi import Kpi
from peerveil.spreadsheets import layout
from peerveil.spreadsheets.headings import PERIOD_HEADINGS, PERIOD_LIKE, period_key, same_frequency
from peerveil.spreadsheets.numbers import BLANKS, fold
from peerveil.spreadsheets.reader import ReadOptions
from peerveil.spreadsheets.sheet import Sheet, key, letters, quoted

KPI_HEADINGS = frozenset({"kpi", "kpis", "kpiname", "name", "metric", "indicator", "measure", "kennzahl"})
ANSWER_HEADINGS = frozenset({"answer", "answers", "youranswer", "value", "values", "wert", "valeur", "valor"})
NOTE_HEADINGS = PERIOD_HEADINGS | {"unit", "range", "definition", "comment", "comments", "note", "notes"}
PROGRAMME, PERIOD, EXAMPLE = "Programme", "Period", "Example number"
"""Labels above the table, each with its value in the next cell."""


class Entry(NamedTuple):
    """A name, and the cell with its answer."""

    name: str
    row: int
    column: int
    unit: str = ""


class AnswerSheet:
    """A sheet, and where it names KPIs."""

    def __init__(self, sheet: Sheet, kpis: dict[str, Kpi], period: str, options: ReadOptions) -> None:
        self.sheet, self._period, self._options = sheet, period, options
        self._start = (options.header_row or 1) - 1
        self.places = [
            (row, column)
            for row, cells in enumerate(sheet.rows[self._start : options.last_row], self._start)
            for column, cell in enumerate(cells)
            if cell != "" and key(cell) in kpis
        ]

    def has_numbers(self) -> bool:
        return any(layout.is_number(cell) for cells in self.sheet.rows[self.places[0][0] :] for cell in cells)

    def entries(self) -> tuple[int, list[Entry]]:
        """The table's first row, and its entries."""
        row, across = Counter(row for row, _ in self.places).most_common(1)[0]
        column, down = Counter(column for _, column in self.places).most_common(1)[0]
        named = [row for row, each in self.places if each == column]
        for top in range(self._start, named[-1]):
            headings = set(map(key, self.sheet.rows[top]))
            if key(self.sheet.cell(top, column)) in KPI_HEADINGS and headings & ANSWER_HEADINGS:
                return top, self._down(top, top + 1, column)
        if across > down or (across == down and not any(map(layout.is_number, self.sheet.rows[row]))):
            return row, self._across(row)
        header = self._header_above(named[0], column)
        start = self._start if header is None else header + 1
        return named[0] if header is None else header, self._down(header, start, column, named[0])

    def _header_above(self, first: int, column: int) -> int | None:
        """The nearest row with headings over the other columns: words or the period, but not answers."""
        for row in reversed(range(self._start, first)):
            beside = [text for each, text in self.sheet.filled(row).items() if each != column]
            if key(self.sheet.cell(row, column)) in (key(PROGRAMME), key(PERIOD), key(EXAMPLE)):
                return None
            if beside and all(_is_word(text) or PERIOD_LIKE.fullmatch(period_key(text)) for text in beside):
                return row
        return None

    def _down(self, header: int | None, start: int, column: int, first: int = 0) -> list[Entry]:
        sheet = self.sheet
        named = {} if header is None else sheet.filled(header)
        headings = {each: period_key(text) for each, text in named.items()}
        rows = [row for row in range(len(sheet.rows))[start : self._options.last_row] if sheet.filled(row)]
        if header is not None:
            rows = [row for row in rows if sheet.rows[row] != sheet.rows[header]]
            layout.check_widths(sheet, header, [row for row in rows if row >= first])
        rows = self._of_period(rows, headings)
        answer = self._answer_column([row for row in rows if row >= first], column, headings)
        unit = next((each for each, heading in headings.items() if heading == "unit"), None)
        entries = []
        for row in rows:
            name, value, following = (sheet.text(row, each) for each in (column, answer, answer + 1))
            has_heading = headings.get(answer + 1, "note") not in NOTE_HEADINGS
            if sheet.separator == "," and value[-1:].isdigit() and following.isdigit() and not has_heading:
                problem = f"{quoted(f'{value},{following}')} is split at its comma. Put it in quotes."
                raise sheet.fault(row, answer, name, problem)
            if name:
                entries.append(Entry(name, row, answer, "" if unit is None else sheet.text(row, unit)))
            elif layout.is_number(value):
                raise sheet.fault(
                    row, answer, "", f"{quoted(value)} has no KPI beside it. Name it or delete it."
                )
        return entries

    def _answer_column(self, rows: list[int], names: int, headings: dict[int, str]) -> int:
        columns = [each for each, heading in headings.items() if heading in ANSWER_HEADINGS]
        columns = columns or [each for each, heading in headings.items() if heading == key(self._period)]
        if not columns:
            used = set(headings).union(*(self.sheet.filled(row) for row in rows))
            columns = sorted(
                each for each in used if each > names and headings.get(each) not in NOTE_HEADINGS
            )
            if len(columns) == 1 and PERIOD_LIKE.fullmatch(heading := headings.get(columns[0], "")):
                raise other_period(self.sheet, rows[0] - 1, columns[0], heading.upper(), self._period)
        if len(columns) > 1:
            raise InputError(
                f"{self.sheet.source}: the answers may be in column "
                f"{' or '.join(map(letters, columns[:8]))}. Give only the right one the heading Answer."
            )
        return columns[0] if columns else names + 1

    def _across(self, header: int) -> list[Entry]:
        sheet, names = self.sheet, self.sheet.filled(header)
        columns = [column for row, column in self.places if row == header]
        rows = layout.rows_below(sheet, header, self._options.last_row)
        filled = [row for row in rows if any(sheet.text(row, column) for column in columns)] or rows[:1]
        layout.check_widths(sheet, header, filled)
        units = None
        first = [text for column in columns for row in filled[:1] if (text := sheet.text(row, column))]
        if len(filled) > 1 and all(map(_is_word, first)):
            units = filled.pop(0)
        if len(filled) > 1:
            filled = layout.without_margins(sheet, header, filled, columns[0])
        filled = self._of_period(
            filled, {each: key(name) for each, name in names.items() if each not in columns}
        )
        if not filled:
            raise InputError(f"{sheet.source} has no answers under the KPIs in row {header + 1}. Fill it in.")
        if len(filled) > 1:
            raise InputError(
                f"{sheet.source} has answers in both row {filled[0] + 1} and row {filled[1] + 1}. Keep one "
                f"row, add a column Period, or give --last-row {filled[0] + 1} to read the first."
            )
        return [
            Entry(name, filled[0], column, "" if units is None else sheet.text(units, column).strip("()[]"))
            for column, name in names.items()
            if column in columns or key(name) not in PERIOD_HEADINGS
        ]

    def _of_period(self, rows: list[int], headings: dict[int, str]) -> list[int]:
        """Where a column Period, or others such as Year and Quarter, tell the rows apart, this period's."""
        certain = [each for each, heading in headings.items() if heading == key(PERIOD)][:1]
        columns = certain or [each for each, heading in headings.items() if heading in PERIOD_HEADINGS]
        texts = {row: " ".join(self.sheet.text(row, each) for each in columns).strip() for row in rows}
        periods, wanted = {row: period_key(text) for row, text in texts.items() if text}, key(self._period)
        if not (certain or any(same_frequency(named, wanted) for named in periods.values())):
            return rows
        is_there = wanted in periods.values()
        for row, named in periods.items():
            if not (is_there and PERIOD_LIKE.fullmatch(named)):
                raise other_period(self.sheet, row, columns[-1], texts[row], self._period)
        return [row for row in rows if periods.get(row, wanted) == wanted]


def _is_word(text: str) -> bool:
    return not (layout.is_number(text) or fold(text) in BLANKS)


def other_period(sheet: Sheet, row: int, column: int, named: str, period: str) -> InputError:
    problem = (
        f"the file is for the period {quoted(named)}, and these answers are to be for {period}. "
        f"Fill in the template of {period}, or if the figures are that period's, write {period} there."
    )
    return sheet.fault(row, column, "", problem)
