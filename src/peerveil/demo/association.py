"""A generated trade association. The seed shapes the invented figures and touches no key or share."""

import math
import random
from datetime import date
from decimal import Decimal
from typing import Literal, NamedTuple

from peerveil.demo.scenario import Scenario
from peerveil.groups.criterion import Criterion
from peerveil.policy.rules import FigureKind, Policy
from peerveil.programme.calendar import Calendar, Period
from peerveil.programme.kpi import Kpi
from peerveil.programme.programme import Programme, ProtocolName
from peerveil.spreadsheets.member_list import Company

MEMBERS, TURNOUT, BLANKS = 300, 0.6, 0.1
_SECTORS = {"Machinery": 0.38, "Metal products": 0.34, "Plastics and rubber": 0.28}


class _Shape(NamedTuple):
    name: str
    unit: str
    definition: str
    range: tuple[int, int]
    decimals: int
    better: Literal["higher", "lower"] | None
    typical: float
    spread: float


_SHAPES = (
    _Shape("Operating margin", "%", "Operating profit divided by revenue.",
           (-100, 100), 1, "higher", 6.5, 4.5),
    _Shape("Revenue growth", "%", "Revenue against the same quarter a year before.",
           (-100, 500), 1, "higher", 3, 7),
    _Shape("Revenue per employee", "EUR", "Annualised, per full-time equivalent.",
           (0, 5_000_000), 0, "higher", 215_000, 52_000),
    _Shape("Days sales outstanding", "days", "Receivables over revenue, in days.",
           (0, 365), 0, "lower", 46, 12),
    _Shape("Inventory turns", "per year", "Cost of sales divided by average inventory.",
           (0, 100), 1, "higher", 6.2, 1.6),
    _Shape("On-time delivery", "%", "Order lines delivered by the confirmed day.",
           (0, 100), 1, "higher", 89, 4),
    _Shape("Scrap rate", "%", "Scrap cost divided by material cost.",
           (0, 100), 2, "lower", 2.4, 0.7),
    _Shape("Staff turnover", "%", "Leavers in twelve months over average headcount.",
           (0, 200), 1, "lower", 9.5, 2.8),
    _Shape("Sick days", "days", "Working days lost per employee in twelve months.",
           (0, 250), 1, "lower", 13, 3.5),
    _Shape("Export share", "%", "Revenue from abroad divided by all revenue.",
           (0, 100), 0, None, 42, 14),
)  # fmt: skip


def generate_association(
    today: date, periods: int, protocol: ProtocolName, one_under_way: bool, figures: FigureKind
) -> Scenario:
    """Its periods are the last quarters that have ended."""
    chance = random.Random(2026)  # noqa: S311
    first = Period.containing(today, "quarter").shifted(-periods - one_under_way)
    programme = Programme(
        name="Manufacturers' quarterly benchmark",
        protocol=protocol,
        calendar=Calendar(every="quarter", first=first.name),
        policy=Policy(figures=figures, min_interval=0),  # several quarters pass in one minute
        criteria=(
            Criterion(name="Sector", boundary=True),
            Criterion(name="Staff", kind="amount", unit="staff"),
        ),
        kpis=tuple(map(_kpi, _SHAPES)),
    )
    companies = [_company(chance, number) for number in range(1, MEMBERS + 1)]
    sector_effects = {sector: [chance.gauss(0, 0.4) for _ in _SHAPES] for sector in _SECTORS}
    # Each company has a standing on every KPI that drifts, and an eagerness to answer that mostly lasts.
    standings = {
        company.id: [
            effect + chance.gauss(0, 0.9) for effect in sector_effects[str(company.criteria["Sector"])]
        ]
        for company in companies
    }
    eagerness = {company.id: chance.random() for company in companies}
    played = {}
    for index in range(periods + one_under_way):
        keenest = sorted(eagerness, key=lambda member: eagerness[member] + chance.gauss(0, 0.1))
        played[first.shifted(index).name] = {
            member: _answers(chance, programme, standings[member])
            for member in sorted(keenest[: round(TURNOUT * MEMBERS)])
        }
    early = dict(list(played.popitem()[1].items())[::2]) if one_under_way else {}
    return Scenario(programme, companies, played, early)


def _kpi(shape: _Shape) -> Kpi:
    low, high = shape.range
    usual = (
        max(low, math.floor(shape.typical - 4 * shape.spread)),
        min(high, math.ceil(shape.typical + 4 * shape.spread)),
    )
    facts = {key: value for key, value in shape._asdict().items() if key in Kpi.model_fields}
    return Kpi.model_validate({**facts, "usual": usual})


def _company(chance: random.Random, number: int) -> Company:
    [sector] = chance.choices(list(_SECTORS), list(_SECTORS.values()))
    staff = Decimal(10 + round(chance.lognormvariate(4.8, 1)))
    return Company(
        f"{number:03}",
        f"Example Company {number:03}",
        f"controller{number:03}@example.com",
        {"Sector": sector, "Staff": staff},
    )


def _answers(chance: random.Random, programme: Programme, standing: list[float]) -> dict[str, Decimal]:
    answers = {}
    for index, (kpi, shape) in enumerate(zip(programme.kpis, _SHAPES, strict=True)):
        standing[index] += chance.gauss(0, 0.25)
        value = kpi.round(Decimal(shape.typical + shape.spread * standing[index]))
        if chance.random() >= BLANKS and kpi.allows(value):
            answers[kpi.name] = value
    return answers
