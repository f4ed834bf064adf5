"""Answers as a program hands them over. pandas and NumPy are known by their ways, and never imported."""

from collections.abc import Iterable, Sequence
from decimal import ROUND_05UP, Context, Decimal, InvalidOperation
from fractions import Fraction
from typing import Any, Protocol

from peerveil.errors import InputError
from peerveil.programme.quantity import Quantity, fold

_MISSING = frozenset({"None", "", "<NA>", "NaT"})
_ROUNDABLE = Context(prec=50, rounding=ROUND_05UP)  # rounding its results again is as good as rounding once


class Values(Protocol):
    """By KPI name or id: a mapping, a Series, or a DataFrame of one row."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


def exact_answers(kpis: Sequence[Quantity], given: Values) -> dict[str, Decimal]:
    """By KPI name, in the programme's order. A blank is absent."""
    names = {label: kpi.name for kpi in kpis for label in kpi.labels}
    numbers: dict[str, Decimal | None] = {}
    for label, value in _entries(given):
        if (name := names.get(fold(str(label)))) is None:
            listed = ", ".join(kpi.name for kpi in kpis[:20])
            raise InputError(f"The programme has no KPI {label!r}. Its KPIs are: {listed}.")
        if name in numbers:
            raise InputError(f"{name} is given twice. Give each KPI once, by its name or its id.")
        numbers[name] = _number(name, value)
    return {kpi.name: number for kpi in kpis if (number := numbers.get(kpi.name)) is not None}


def _entries(given: Any) -> Iterable[tuple[object, object]]:
    if not hasattr(given, "items"):
        raise InputError(
            f"Answers cannot be read from this {type(given).__name__}. Give a dict or a Series by KPI name, "
            "a DataFrame of one row, or the path of a file."
        )
    if not hasattr(given, "iloc"):
        return list(given.items())
    # By position, since iterating widens a float32, which turns 0.35 into 0.349999994.
    if given.ndim == 1:
        return [(label, given.iloc[position]) for position, label in enumerate(given.index)]
    if len(given) != 1:
        raise InputError(
            f"The DataFrame has {len(given):,} rows. Give one row with a column for each KPI, "
            "or one column with the KPIs' names as its index."
        )
    return [(label, column.iloc[0]) for label, column in given.items()]


def _number(name: str, value: object) -> Decimal | None:
    if type(value).__name__ in ("bool", "bool_"):
        raise InputError(f"The answer to {name} is True or False. Give a number, or None for a blank.")
    if isinstance(value, int | Fraction):
        return _ROUNDABLE.divide(value.numerator, value.denominator)
    if (text := str(value).strip()) in _MISSING:
        return None
    try:
        number = Decimal(text)
    except InvalidOperation:
        raise InputError(
            f"The answer to {name} is not a plain number. Give one such as 1234.5, without commas or a unit, "
            "or None for a blank."
        ) from None
    return None if number.is_nan() else number
