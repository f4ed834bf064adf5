"""Entries as a program hands them over. pandas and NumPy are known by their ways, and never imported."""

from collections.abc import Iterable, Set
from decimal import ROUND_05UP, Context, Decimal, InvalidOperation
from fractions import Fraction
from typing import Any, Protocol

from peerveil.errors import InputError
from peerveil.programme.programme import Programme
from peerveil.programme.quantity import NONE, Quantity, fold
from peerveil.programme.record import Answers
from peerveil.programme.working import formulas_in_words
from peerveil.spreadsheets.choices import read_choice
from peerveil.spreadsheets.sheet import closest, listed

_MISSING = frozenset({"None", "", "<NA>", "NaT"})
_ROUNDABLE = Context(prec=50, rounding=ROUND_05UP)  # rounding its results again is as good as rounding once


class Values(Protocol):
    """By name or id: a mapping, a Series, or a DataFrame of one row."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


def exact_entries(programme: Programme, given: Values) -> dict[str, Decimal]:
    """By name, in the programme's order. A blank is absent."""
    asked = {label: each for each in programme.asked for label in each.labels}
    values: dict[str, Decimal | None] = {}
    for label, value in _entries(given):
        if (each := asked.get(fold(str(label)))) is None:
            raise _not_asked(programme, label)
        if each.name in values:
            raise InputError(f"{each.name} is given twice. Give it once, by its name or its id.")
        values[each.name] = _choice(each, value) if each.options else _number(each.name, value)
    return {each.name: value for each in programme.asked if (value := values.get(each.name)) is not None}


def as_given(programme: Programme, entries: Answers) -> dict[str, Decimal | str]:
    """The reverse. A choice goes by its words, since its value could pass for an option that is a number."""
    return {
        each.name: each.in_words(entries[each.name]) if each.options else entries[each.name]
        for each in programme.asked
        if each.name in entries
    }


def _not_asked(programme: Programme, label: object) -> InputError:
    for kpi in programme.kpis:
        if fold(str(label)) in kpi.labels:
            return InputError(
                f"{kpi.name} is worked out, as {formulas_in_words(programme)[kpi.name]}. "
                "Leave it out, and give the entries that it is worked out from."
            )
    names = [each.name for each in programme.asked]
    similar = closest(str(label), names)
    advice = f"Is it {similar!r}?" if similar else f"It asks for {listed(names, 20)}."
    return InputError(f"The programme does not ask for {label!r}. {advice}")


def _entries(given: Any) -> Iterable[tuple[object, object]]:
    if not hasattr(given, "items"):
        raise InputError(
            f"Answers cannot be read from this {type(given).__name__}. Give a dict or a Series by name, "
            "a DataFrame of one row, or the path of a file."
        )
    if not hasattr(given, "iloc"):
        return list(given.items())
    # By position, since iterating widens a float32, which turns 0.35 into 0.349999994.
    if given.ndim == 1:
        return [(label, given.iloc[position]) for position, label in enumerate(given.index)]
    if len(given) != 1:
        raise InputError(
            f"The DataFrame has {len(given):,} rows. Give one row with a column for each entry, "
            "or one column with the names as its index."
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


def _choice(quantity: Quantity, value: Any) -> Decimal | None:
    if isinstance(value, list | tuple | Set) or getattr(value, "ndim", 0) == 1:
        if not quantity.multiple:
            raise InputError(f"{quantity.name} takes one option, not a list: {listed(quantity.options)}.")
        return read_choice(quantity, "; ".join(map(str, value)) if len(value) else NONE)
    if not isinstance(value, str) and str(value) in _MISSING | {"nan", "NaN"}:
        return None
    return read_choice(quantity, str(value))
