"""Answers as they will be sealed. Nobody can find a mistake afterwards, so it is looked for here."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from peerveil.errors import InputError
from peerveil.member.changes import changed_answers
from peerveil.member.history import PastSubmission
from peerveil.member.values import Values, exact_answers
from peerveil.programme.kpi import FAR_FROM_LAST, Kpi
from peerveil.programme.programme import Programme


@dataclass(frozen=True)
class Draft:
    programme: Programme
    period: str
    answers: dict[str, Decimal] = field(repr=False)
    """Rounded, and inside their ranges. A blank is absent."""
    changed: frozenset[str]
    remarks: dict[str, list[str]] = field(repr=False)
    """By KPI: rounding, and reasons to look again."""
    ignored: Sequence[str]
    """Entries in the file that are not KPIs."""
    same_as: str | None
    """An earlier period that had exactly these answers."""
    history_lost: bool


def make_draft(
    programme: Programme,
    period: str,
    given: Values,
    history: Sequence[PastSubmission],
    ignored: Sequence[str] = (),
    assume_changed: bool = False,
) -> Draft:
    kpis = {kpi.name: kpi for kpi in programme.kpis}
    exact = exact_answers(programme.kpis, given)
    if outside := [
        kpis[name].out_of_range(value) for name, value in exact.items() if not kpis[name].allows(value)
    ]:
        raise InputError(
            "\n".join(["Nothing was sent. Check each value and its unit, or leave it blank.", *outside])
        )
    earlier = [past for past in history if past.period != period]
    carried = {past.period: past.carried_over(programme.kpis) for past in earlier if not past.unconfirmed}

    answers = {name: kpis[name].round(value) for name, value in exact.items()}
    return Draft(
        programme,
        period,
        answers,
        frozenset(changed_answers(programme.kpis, answers, earlier, assume_changed)),
        {name: remarks for name, value in exact.items() if (remarks := _remarks(kpis[name], value, carried))},
        ignored,
        same_as=next((then for then in reversed(carried) if answers and carried[then] == answers), None),
        history_lost=any(past.answers is None for past in earlier[-1:]),
    )


def _remarks(kpi: Kpi, exact: Decimal, carried: dict[str, dict[str, Decimal]]) -> list[str]:
    value, remarks = kpi.round(exact), []
    if value != exact:
        remarks.append(f"rounded from {exact}")
    if kpi.usual and not kpi.is_usual(value):
        remarks.append(f"outside the usual {kpi.usual[0]:f} to {kpi.usual[1]:f}")
    for period in list(carried)[-1:]:
        last = carried[period].get(kpi.name)
        if last and value and max(abs(last), abs(value)) >= FAR_FROM_LAST * min(abs(last), abs(value)):
            remarks.append(f"far from {last:f} in {period}")
    return remarks
