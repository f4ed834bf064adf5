"""A criterion as a programme declares it."""

import re
import unicodedata
from decimal import Decimal
from typing import Literal

from pydantic import Field

from peerveil.model import Model

CriterionValue = str | Decimal | None
"""A number for an amount, text for every other kind, `None` for a blank."""


class Criterion(Model):
    name: str = Field(min_length=1, max_length=200)
    kind: Literal["category", "band", "amount", "code"] = "category"
    order: tuple[str, ...] = ()
    """A band's values, lowest first. Left out, the numbers in the values give the order."""
    unit: str = ""
    """Follows a band or an amount in a label, as in "250 to 999 staff"."""
    weight: float = Field(default=1, gt=0, le=1000)
    boundary: bool = False


def plain_code(code: str) -> str:
    """Its letters and digits. Of a list, the first is the main one."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", re.split(r"[,;]", code)[0]).casefold())
