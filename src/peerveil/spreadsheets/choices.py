"""A yes or no, or a choice, as people write it. The words are the browser's, in reading/choices.js."""

from decimal import Decimal
from functools import lru_cache
from typing import Any

from peerveil.errors import InputError
from peerveil.programme.quantity import MAX_CHOICES, NONE, Quantity
from peerveil.spreadsheets.numbers import ask
from peerveil.spreadsheets.sheet import listed, quoted


def read_choice(quantity: Quantity, text: str, place: str = "") -> Decimal | None:
    """The value, or `None` for no answer. A refusal starts with `place`, by default the quantity's name."""
    found = _read(quantity.kind, quantity.choices, quantity.multiple, text)
    if "refusal" in found:
        options = listed(quantity.options, MAX_CHOICES)
        advice = (
            f"Give any of {options}, with semicolons between them, or {NONE!r}"
            if quantity.multiple
            else f"Give one of {options}"
        )
        raise InputError(
            f"{place or quantity.name}: {quoted(text)} is not among the options. {advice}, or leave it blank."
        )
    return None if found["value"] is None else Decimal(found["value"])


@lru_cache(4096)  # a table repeats a few texts down each column
def _read(kind: str, choices: tuple[str, ...], multiple: bool, text: str) -> Any:
    return ask("optionsIn", {"kind": kind, "choices": choices, "multiple": multiple}, text)
