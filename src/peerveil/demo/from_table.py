"""A scenario from the user's table of KPIs, with a programme worked out to fit it. Everyone submits."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Literal

from peerveil.demo.fitting import Overrides, overridden
from peerveil.demo.scenario import Scenario
from peerveil.errors import InputError
from peerveil.groups.infer import infer_criterion
from peerveil.policy.rules import Policy
from peerveil.programme.calendar import Calendar, Period
from peerveil.programme.kpi import Kpi
from peerveil.programme.programme import GroupSizes, Programme
from peerveil.programme.quantity import MAX_WIDTH
from peerveil.spreadsheets.member_list import Company
from peerveil.spreadsheets.reader import ReadOptions, read_table

_MAX_DECIMALS, _MIN_SIZE = 6, 25


def scenario_from_table(
    path: Path,
    options: ReadOptions,
    id_column: str,
    criterion_columns: Sequence[str],
    kpi_columns: Sequence[str],
    overrides: Overrides,
    today: date,
    lower_columns: Sequence[str] = (),
) -> Scenario:
    least = Policy().min_roster
    table = read_table(path, options, expect=[id_column, *criterion_columns, *kpi_columns])
    ids = table.ids(id_column)
    if len(ids) < least:
        raise InputError(
            f"{path} has {len(ids)} companies, and nothing is released for fewer than {least}. Add rows."
        )
    criteria = [infer_criterion(table.column(name), table.values(name)) for name in criterion_columns]
    columns = {table.column(name): table.numbers(name) for name in kpi_columns}

    lower = set(map(table.column, lower_columns))
    if strays := lower - columns.keys():
        raise InputError(f"--lower names {min(strays)!r}, which is not among the --kpis. Add it there too.")

    kpis = []
    notes = [] if lower else ["Higher counts as better for every KPI. Name the others with --lower."]
    for name, values in columns.items():
        kpi, rounded = _kpi(
            name, [value for value in values if value is not None], "lower" if name in lower else "higher"
        )
        kpis.append(kpi)
        if rounded:
            notes.append(f"{name}: {rounded:,} answers are rounded to {kpi.decimals} decimals, half to even.")
    period = Period.containing(today, "year").shifted(-1).name
    programme = Programme(
        name=path.name.split(".")[0][:200] or "Benchmark",
        calendar=Calendar(every="year", first=period),
        groups=GroupSizes(min_size=_MIN_SIZE),
        criteria=tuple(criterion for criterion, _ in criteria),
        kpis=tuple(kpis),
    )
    programme, _ = overridden(programme, overrides)
    companies = [
        Company(member, member, "", {criterion.name: values[row] for criterion, values in criteria})
        for row, member in enumerate(ids)
    ]
    answers = {
        member: {name: value for name, values in columns.items() if (value := values[row]) is not None}
        for row, member in enumerate(ids)
    }
    return Scenario(programme, companies, {period: answers}, notes=notes)


def _kpi(name: str, values: Sequence[Decimal], better: Literal["higher", "lower"]) -> tuple[Kpi, int]:
    """The KPI that holds all the values, and how many of them it rounds."""
    low = -_power_of_ten(-min(values)) if values and min(values) < 0 else 0
    high = _power_of_ten(max(values, default=Decimal(0)))
    needed = [len(f"{value:f}".partition(".")[2].rstrip("0")) for value in values]
    decimals = min(max(needed, default=0), _MAX_DECIMALS)
    while ((high - low) * 10**decimals).bit_length() > MAX_WIDTH:
        if decimals == 0:
            raise InputError(f"{name} spans more than {MAX_WIDTH} bits. Give it in thousands or millions.")
        decimals -= 1
    kpi = Kpi(name=name, range=(Decimal(low), Decimal(high)), decimals=decimals, better=better)
    return kpi, sum(places > decimals for places in needed)


def _power_of_ten(at_least: Decimal) -> int:
    power = 1
    while power < at_least:
        power *= 10
    return power
