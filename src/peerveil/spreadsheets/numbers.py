"""Numbers as people write them. The browser mirrors this module; tests/vectors/numbers.json binds both."""

import re
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache
from typing import Literal, NamedTuple

Mark = Literal["point", "comma"]
Percent = Literal["points", "fraction"]
"""Whether 12% is 12 or 0.12."""
Refusal = Literal["ambiguous", "mark", "percent", "unit", "bound", "dash", "error", "text"]

MAX_LENGTH = 100
BLANKS = frozenset(
    {"", "-", "?", "n/a", "n.a.", "n.a", "na", "nan", "null", "k.a.", "not available", "not applicable"}
)
PERCENT_WORDS = frozenset({"%", "percent", "percentage", "pct", "prozent", "pp"})
FRACTION_WORDS = frozenset({"fraction", "ratio"})
CURRENCIES = {
    "€": ("eur",),
    "euro": ("eur",),
    "euros": ("eur",),
    "£": ("gbp",),
    "$": ("usd", "aud", "cad", "nzd", "sgd", "hkd", "mxn"),
    "us$": ("usd",),
    "a$": ("aud",),
    "c$": ("cad",),
    "r$": ("brl",),
    "¥": ("jpy", "cny"),
    "₹": ("inr",),
    "₩": ("krw",),
    "fr.": ("chf",),
    "kr": ("sek", "nok", "dkk"),
    "kr.": ("sek", "nok", "dkk"),
    "zł": ("pln",),
    "kč": ("czk",),
}
CURRENCIES |= {code: (code,) for codes in CURRENCIES.values() for code in codes}
LOOKALIKES = {
    " ": "\t\u00a0\u2007\u2009\u202f\u3000",
    "-": "\u2010\u2011\u2012\u2013\u2014\u2212",
    "'": "\u2019",
    "": "\u200b\u200e\u200f\ufeff",
}
_FULL_WIDTH = {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)}
_FOLD = _FULL_WIDTH | {ord(other): plain for plain, others in LOOKALIKES.items() for other in others}


_PLAIN = r"(?:[0-9]+(?:{mark}[0-9]+)?|{mark}[0-9]+)(?:e[-+]?[0-9]{{1,3}})?"
_GROUPED = r"[1-9][0-9]{{0,2}}([{gap} '])[0-9]{{3}}(?:\1[0-9]{{3}})*(?:{mark}[0-9]+)?"
_LAKHS = r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}(?:\.[0-9]+)?"
_DIGITS: dict[Mark, re.Pattern[str]] = {
    "point": re.compile(f"{_PLAIN}|{_GROUPED}".format(mark=r"\.", gap=",") + f"|{_LAKHS}"),
    "comma": re.compile(f"{_PLAIN}|{_GROUPED}".format(mark=",", gap=".")),
}
_PARTS = re.compile(r"([^0-9]*?)([.,]?[0-9](?:[0-9.,' ]*[0-9])?(?:e[-+]?[0-9]+)?)(.*)", re.DOTALL)
_BEFORE = re.compile(r"([-+(]?) *([^-+(]*?) *([-+(]?) *")
_BOUND = re.compile(r"[<>≤≥~≈]|\+$")
_ERROR = re.compile(r"#[a-zà-ÿ¡¿/0_ ]+[!?]|#n/?[avdb]|#{3,}|err:[0-9]{3}")
_WORDS = re.compile(r"[a-z]*\$|[^\W\d_]+|\S")


class Unreadable(ValueError):
    def __init__(self, kind: Refusal) -> None:
        super().__init__(kind)
        self.kind = kind


class Written(NamedTuple):
    """A number taken apart."""

    negative: bool
    digits: str
    label: str
    """The percent sign, currency or unit beside it."""


def fold(text: str) -> str:
    return (text if text.isascii() and text.isprintable() else text.translate(_FOLD)).strip().lower()


def is_error(text: str) -> bool:
    """What a spreadsheet shows when a formula fails, in any of its languages."""
    return bool(_ERROR.fullmatch(text.strip().lower()))


def read_number(text: str, unit: str = "", mark: Mark | None = None) -> Decimal | None:
    """The number, or `None` for no answer. Raises `Unreadable` rather than guess."""
    folded = fold(text)
    # The accounting format shows zero as a padded dash, and people type a bare one for no answer.
    beside = folded.replace("-", "", 1).strip()
    if "-" in folded and (beside in CURRENCIES or (not beside and text.endswith(" "))):
        raise Unreadable("dash")
    if folded in BLANKS:
        return None
    negative, digits, label = take_apart(text, unit)
    values = {each: Decimal(_ungrouped(digits, each)) for each in _marks(digits)}
    if mark and mark not in values:
        raise Unreadable("mark")
    if not mark and len(set(values.values())) > 1:
        raise Unreadable("ambiguous")
    _, coefficient, exponent = values[mark or next(iter(values))].as_tuple()
    shift = 0
    if label == "%":
        meaning = percent_meaning(unit)
        if meaning is None:
            raise Unreadable("percent")
        shift = -2 if meaning == "fraction" else 0
    elif label and not _fits(label, unit):
        raise Unreadable("unit")
    return Decimal((negative and any(coefficient), coefficient, int(exponent) + shift))


def bare_numbers(texts: Iterable[str], mark: Mark) -> dict[str, Decimal]:
    """A short cut for long tables: what `read_number` gives for those that are digits and a minus alone."""
    pattern = re.compile(rf"(?!.{{{MAX_LENGTH}}})(?:-(?=[0.,]*[1-9]))?(?:{_DIGITS[mark].pattern})")
    bare = list(filter(pattern.fullmatch, texts))
    return dict(zip(bare, map(Decimal, _ungrouped("\n".join(bare), mark).split()), strict=True))


def settle_mark(texts: Iterable[tuple[str, str]]) -> Mark | None:
    """The decimal mark of the first (text, unit) that only one mark fits. The rest must then agree."""
    for text, unit in texts:
        if text.isdigit() or not text:
            continue
        try:
            marks = _marks(take_apart(text, unit).digits)
        except Unreadable:
            continue
        if len(marks) == 1:
            return marks[0]
    return None


def take_apart(text: str, unit: str = "") -> Written:
    folded = fold(text)
    if is_error(folded):
        raise Unreadable("error")
    parts = _PARTS.fullmatch(folded) if len(folded) <= MAX_LENGTH else None
    before = _BEFORE.fullmatch(parts[1]) if parts else None
    if not parts or not before:
        raise Unreadable("text")
    sign, after = before[1] + before[3], parts[3].strip()
    if sign == "(" and ")" in after:
        sign, after = "-", "".join(after.rsplit(")", 1)).strip()
    elif not sign and "-" in (after[:1], after[-1:]):
        sign, after = "-", after.replace("-", "", 1).strip()
    label = before[2] + after
    if label != fold(unit) and _BOUND.search(label):
        raise Unreadable("bound")
    if sign not in ("", "+", "-") or (before[2] and after) or not _marks(parts[2]):
        raise Unreadable("text")
    if parts[1][-1:].isalpha() and not parts[2][0].isdigit():  # the dot of kr.500 is no decimal mark
        raise Unreadable("text")
    if label not in ("", "%", fold(unit)) and label not in CURRENCIES:
        raise Unreadable("unit" if after.isalpha() else "text")
    return Written(sign == "-", parts[2], label)


@lru_cache
def percent_meaning(unit: str) -> Percent | None:
    words = _WORDS.findall(fold(unit).replace("per cent", "%"))
    if PERCENT_WORDS.intersection(words):
        return "points"
    return "fraction" if FRACTION_WORDS.intersection(words) else None


def _fits(label: str, unit: str) -> bool:
    """Whether this currency or unit may stand beside an answer in `unit`."""
    if label == fold(unit):
        return True
    words = _WORDS.findall(fold(unit))
    # A scale may be joined to the currency, as in kEUR, TEUR and EURm.
    words += [part for word in words if len(word) == 4 for part in (word[1:], word[:3])]
    named = {code for word in words for code in CURRENCIES.get(word, ())}
    return bool(named.intersection(CURRENCIES[label])) if named else percent_meaning(unit) is None


def _marks(digits: str) -> list[Mark]:
    return [mark for mark, pattern in _DIGITS.items() if pattern.fullmatch(digits)]


def _ungrouped(digits: str, mark: Mark) -> str:
    bare = digits.replace(" ", "").replace("'", "")
    return bare.replace(",", "") if mark == "point" else bare.replace(".", "").replace(",", ".")
