"""What a heading or title says about the answers under it: their period, and their scale."""

import re

from peerveil.spreadsheets.numbers import CURRENCIES, fold
from peerveil.spreadsheets.sheet import Cell, key

PERIOD_HEADINGS = frozenset({"period", "quarter", "month", "year", "periode", "quartal", "monat", "jahr"})
PERIOD_LIKE = re.compile(r"(?:19|20)[0-9]{2}(?:-q[1-4]|-[01][0-9])?")
_CURRENCY = f"(?:{'|'.join(re.sub(r'[$.]', lambda sign: f'[{sign[0]}]', each) for each in CURRENCIES)})"
SCALES = [
    rf"(?:\bin |[(\[]|{_CURRENCY} ?)[^0-9]{{0,12}}?\b(?:{words})\b"
    rf"|(?<![a-z0-9])(?:(?:{before}) ?{_CURRENCY}|{_CURRENCY} ?(?:{after}))(?![a-z0-9])"
    for words, before, after in (
        ("thousands?|tausend|tsd|milliers|000s?", "k|t", "k|000s?"),
        ("millions?|millionen|mio", "m|mn", "m|mn"),
        ("billions?|milliarden|mrd", "bn", "bn"),
    )
]
"""Patterns that the browser runs too. "Above 50 million" and "Thousand Oaks" name no scale."""


def period_key(cell: Cell) -> str:
    """`key`, with Q4 2026, 2026Q4 and 11/2026 spelt as the calendar does."""
    text = re.sub(r"^(q[1-4]|[01][0-9](?=/))[-/]?([0-9]{4})$", r"\2-\1", key(cell))
    return re.sub(r"^([0-9]{4})/?(q[1-4])$", r"\1-\2", text)


def same_frequency(named: str, period: str) -> bool:
    """Both as `period_key` gives them."""
    return bool(PERIOD_LIKE.fullmatch(named)) and (len(named), "q" in named) == (len(period), "q" in period)


def scale_in(text: str) -> str | None:
    """The pattern of the scale that the text names."""
    return next((scale for scale in SCALES if re.search(scale, fold(text))), None)
