"""A scenario from the user's programme and tables of raw figures. A row plays if a member could send it."""

from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from peerveil.demo.findings import Effect, RowFinding, summary
from peerveil.demo.fitting import Overrides, fit
from peerveil.demo.rows import Row, read_rows
from peerveil.demo.scenario import Scenario
from peerveil.programme.programme import Programme, load_programme
from peerveil.programme.record import NOTHING, Answers
from peerveil.programme.working import Outcome, work_out
from peerveil.spreadsheets.member_list import Company
from peerveil.spreadsheets.reader import ReadOptions

_Remark = tuple[Effect, str, str]
"""With what it is about, and the reason."""


class _Sent(NamedTuple):
    entries: dict[str, Decimal]
    answers: Answers


def try_programme(
    path: Path,
    tables: Sequence[Path],
    options: ReadOptions,
    id_column: str,
    overrides: Overrides,
    today: date,
    one_open: bool = False,
) -> Scenario:
    """`tables` are of periods that follow each other, the earliest first."""
    programme, periods, notes = fit(load_programme(path), overrides, today, len(tables), one_open)
    if len(tables) == 1 and _looks_back(programme):
        notes.append("What needs previous() is left blank or unchecked. Give that table with --previous.")
    companies: dict[str, Company] = {}
    played, findings, before = {}, [], dict[str, _Sent]()
    for period, table in zip(periods, tables, strict=False):
        rows, about_columns = read_rows(table, options, id_column, programme)
        is_last, found, sent = period == periods[len(tables) - 1], [], {}
        for row in rows:
            # As within one table, case and spacing do not tell two ids apart.
            same = " ".join(row.id.casefold().split())
            own, remarks = _judge(programme, row, before.get(same))
            if own:
                name = companies[same].id if same in companies else row.id
                companies[same], sent[same] = Company(name, name, "", row.criteria), own
            if is_last or not own:  # an earlier period is played only for what it hands on
                found += [RowFinding(period, row.number, row.id, *remark) for remark in remarks]
        notes += [f"{table} is played as {period}, with {len(sent):,} of its {len(rows):,} rows."]
        notes += [*about_columns, *summary(found)]
        played[period], before = {companies[same].id: own.entries for same, own in sent.items()}, sent
        findings += found
    return Scenario(programme, list(companies.values()), played, notes=notes, findings=findings)


def _looks_back(programme: Programme) -> bool:
    formulas = [*(kpi.formula for kpi in programme.kpis), *(check.rule for check in programme.checks)]
    return any(formula.ids("previous") for formula in formulas if formula)


def _judge(programme: Programme, row: Row, before: _Sent | None) -> tuple[_Sent | None, list[_Remark]]:
    """What the row sends and what is to be said of that, or else why it is left out."""
    stops, entries = list(row.unreadable.items()), {}
    for each in programme.asked:
        if (value := row.entries.get(each.name)) is None:
            continue
        if each.allows(value):
            entries[each.name] = each.round(value)
        else:
            stops.append((each.name, each.out_of_range(value).removeprefix(f"{each.name}: ")))
    if not entries and not stops:
        stops.append(("", "Every entry is blank."))
    faulty = {name for name, _ in stops}
    outcome = work_out(programme, entries, *(before or (NOTHING, NOTHING)))
    stops += [
        (", ".join(finding.names), finding.message)
        for finding in outcome.findings
        if finding.level == "error" and faulty.isdisjoint(finding.names)
    ]
    if stops:
        return None, [("left out", about, reason) for about, reason in stops]
    return _Sent(entries, outcome.answers), list(_remarks(programme, row, entries, outcome))


def _remarks(programme: Programme, row: Row, entries: Answers, outcome: Outcome) -> Iterator[_Remark]:
    for finding in outcome.findings:
        yield "warning", ", ".join(finding.names), finding.message
    for quantities, values in ((programme.questions, entries), (programme.kpis, outcome.answers)):
        for each in quantities:
            if each.usual and each.name in values and not each.is_usual(value := values[each.name]):
                low, high = each.usual
                yield "warning", each.name, f"{value:f} is outside the usual {low:f} to {high:f}"
    for kpi in programme.kpis:
        if kpi.name not in outcome.answers:
            yield "blank", kpi.name, outcome.blanks.get(kpi.name, "it has no entry")
    for asked in programme.asked:
        if entries.get(asked.name) != (written := row.entries.get(asked.name)):
            yield "rounded", asked.name, f"{written:f} is rounded to {asked.decimals} decimals"
