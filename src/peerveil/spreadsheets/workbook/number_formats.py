"""What a number format, in Excel's notation, makes of a cell's number."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, time, timedelta
from functools import partial

from peerveil.spreadsheets import limits
from peerveil.spreadsheets.sheet import Cell, formatted

NumberType = Callable[[float], Cell]

_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^][]*\]')
_ELAPSED = re.compile(r"\[(?:h+|m+|s+)\]")
# Some writers leave a unit unquoted, as in "0 days", but no date has a place for a number's digits.
_DATE = re.compile(r"(?=.*[dmyhs])(?:s[.,]0+|[^0#?])*+")

# The formats that a file gives by id alone. Ids 5 to 8, 42 and 44 show the currency of whoever opens it,
# so they name none.
_BUILT_IN = {
    1: "0",
    2: "0.00",
    3: "#,##0",
    4: "#,##0.00",
    9: "0%",
    10: "0.00%",
    11: "0.00E+00",
    12: "# ?/?",
    13: "# ??/??",
    **dict.fromkeys((5, 37), "#,##0_);(#,##0)"),
    **dict.fromkeys((6, 38), "#,##0_);[Red](#,##0)"),
    **dict.fromkeys((7, 39), "#,##0.00_);(#,##0.00)"),
    **dict.fromkeys((8, 40), "#,##0.00_);[Red](#,##0.00)"),
    **dict.fromkeys((41, 42), '_(* #,##0_);_(* (#,##0);_(* "-"_);_(@_)'),
    **dict.fromkeys((43, 44), '_(* #,##0.00_);_(* (#,##0.00);_(* "-"??_);_(@_)'),
    48: "##0.0E+0",
    49: "@",
    **dict.fromkeys((*range(14, 23), *range(27, 37), 45, 47, *range(50, 59), *range(71, 82)), "yyyy-mm-dd"),
    46: "[h]:mm:ss",
    67: "0%",  # Thai
    68: "0.00%",
}


def number_types(
    file: str, codes: Mapping[int, str], styles: Sequence[int], from_1904: bool
) -> list[NumberType]:
    """For each of Excel's styles, given as its format's id. `codes` are the formats that the file defines."""
    limits.check(file, len(codes), limits.MAX_PARTS, "number formats")
    types = {each: _number_type(code, from_1904) for each, code in {**_BUILT_IN, **codes}.items()}
    return [types.get(each, float) for each in styles]


def date_text(moment: datetime | time | timedelta) -> str:
    return str(moment.date() if isinstance(moment, datetime) and moment.time() == time() else moment)


def _number_type(code: str, from_1904: bool) -> NumberType:
    lower = code.lower()
    if lower in ("", "general"):
        return float
    if (elapsed := bool(_ELAPSED.search(lower))) or _is_date(lower):
        return partial(_date, elapsed, from_1904)
    return formatted(code)


def _is_date(code: str) -> bool:
    section = _LITERAL.sub("", code).partition(";")[0]
    return "general" not in section and bool(_DATE.fullmatch(section))


def _date(elapsed: bool, from_1904: bool, days: float) -> str:
    # Excel counts a 29 February 1900.
    start = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30 if days >= 60 else 31)  # noqa: DTZ001
    try:
        span = timedelta(milliseconds=round(days * 86_400_000))
        return date_text(span if elapsed else (start + span).time() if 0 <= days < 1 else start + span)
    except OverflowError:
        return "########"
