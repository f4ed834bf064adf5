"""Numbers as people write them.

The grammar is the browser's, in reading/numbers.js. It is asked once for each shape of text,
such as "$1,111.11".
"""

import re
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any, Literal, NamedTuple

from peerveil import javascript

Mark = Literal["point", "comma"]
Percent = Literal["points", "fraction"]
"""Whether 12% is 12 or 0.12."""
Refusal = Literal["ambiguous", "mark", "percent", "unit", "bound", "dash", "error", "text"]

ask = partial(javascript.call, "reading/command.js")
VOCABULARY = ask("vocabulary")
_BLANK, _ERROR = (re.compile(VOCABULARY[each], re.IGNORECASE) for each in ("blank", "error"))
_DIGIT = re.compile(r"\d")
_USUAL = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?")
_DIGITS = re.compile(r"(\D*)([0-9])((?:[.,'’ \u00a0\u202f]?[0-9])*+)(?![.,'’\s]*\d)(.*)", re.DOTALL)
_TO_ONES = str.maketrans("023456789", "1" * 9)
_UNGROUPED = str.maketrans("", "", ".,'’ \u00a0\u202f")
_PLAIN = r"(?:-(?=[0.,]*[1-9]))?[0-9]{1,40}(?:%s[0-9]{1,40})?"
_PLAIN_WITH = {"point": re.compile(_PLAIN % r"\."), "comma": re.compile(_PLAIN % ",")}


class Unreadable(ValueError):
    def __init__(self, kind: Refusal) -> None:
        super().__init__(kind)
        self.kind = kind


class Expected(NamedTuple):
    """What is known of a number before it is read."""

    unit: str = ""
    mark: Mark | None = None
    decimals: int | None = None
    percent: Percent | None = None
    stated: bool = False
    """Whether the file itself gives `unit`."""


def is_blank(text: str) -> bool:
    return bool(_BLANK.fullmatch(text))


def is_error(text: str) -> bool:
    """What a spreadsheet shows when a formula fails, in any of its languages."""
    return bool(_ERROR.fullmatch(text))


def is_number(text: str) -> bool:
    """Whether it has the shape of one, whatever it may turn out to mean."""
    return bool(_USUAL.fullmatch(text) or (_DIGIT.search(text) and _marks(_shape(text)[0], "")))


def read_number(text: str, expected: Expected) -> Decimal | None:
    """The number, or `None` for no answer. Raises `Unreadable` rather than guess."""
    shape, digits = _shape(text)
    if (number := _parse(shape, expected)) is None:
        return None
    if "refusal" in number:
        raise Unreadable(number["refusal"])
    digits = digits or number["digits"]
    sign = "-" if number["negative"] and digits.strip("0") else ""
    return Decimal(f"{sign}{digits}E{number['exponent']}")


def currencies_of(text: str, expected: Expected) -> list[str]:
    """Those that a number's sign may stand for."""
    return list((_parse(_shape(text)[0], expected) or {}).get("currencies", ()))


def label_in(text: str, unit: str) -> str | None:
    """The currency, scale or unit that stands with a number. `None` if it is no number."""
    return _label(_shape(text)[0], unit)


def plain_numbers(texts: Iterable[str], mark: Mark) -> dict[str, Decimal]:
    """A short cut for long tables: what `read_number` gives for digits with a minus or a mark."""
    plain = list(filter(_PLAIN_WITH[mark].fullmatch, texts))
    return dict(zip(plain, map(Decimal, "\n".join(plain).replace(",", ".").split()), strict=True))


def settle_mark(texts: Iterable[str], unit: str = "") -> Mark | None:
    """The decimal mark of the first text that only one mark fits. The rest must then agree."""
    fitting = (_marks(_shape(text)[0], unit) for text in texts if text and not text.isdigit())
    return next((marks[0] for marks in fitting if len(marks) == 1), None)


def _shape(text: str) -> tuple[str, str]:
    """The text with ones for its number's digits, and those digits. A leading zero tells, so it stays."""
    if not (parts := _DIGITS.fullmatch(text)):
        return text, ""
    before, first, rest, after = parts.groups()
    return f"{before}{min(first, '1')}{rest.translate(_TO_ONES)}{after}", first + rest.translate(_UNGROUPED)


@lru_cache(4096)
def _parse(shape: str, expected: Expected) -> Any:
    return ask("numberIn", shape, expected._asdict())


@lru_cache(4096)
def _label(shape: str, unit: str) -> str | None:
    label: str | None = ask("labelIn", shape, unit)
    return label


@lru_cache(4096)
def _marks(shape: str, unit: str) -> list[Mark]:
    return list(ask("marksOf", shape, unit))
