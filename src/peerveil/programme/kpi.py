"""A KPI, and the fixed-point integers that stand for its answers."""

from decimal import ROUND_HALF_EVEN, Context, Decimal
from fractions import Fraction
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, PlainSerializer, model_validator

from peerveil.errors import InputError
from peerveil.model import Model

MAX_WIDTH = 64
FAR_FROM_LAST = 5
"""An answer this many times its last, or the reverse, often has the wrong unit."""
MAX_DECIMALS = 12
_STEPS = [Decimal(1).scaleb(-decimals) for decimals in range(MAX_DECIMALS + 1)]
_LIMIT = Decimal(10) ** 30
_EXACT = Context(prec=60, rounding=ROUND_HALF_EVEN)


def _plain(value: Decimal) -> str:
    """One spelling for each number, so that 5 and 5.0 give one programme digest."""
    return f"{_EXACT.plus(_EXACT.normalize(value)):f}"


Number = Annotated[Decimal, Field(gt=-_LIMIT, lt=_LIMIT), PlainSerializer(_plain, when_used="json")]


def fold(text: str) -> str:
    """Without case and spacing, as names and ids are compared."""
    return "".join(text.casefold().split())


class Kpi(Model):
    id: str | None = Field(default=None, max_length=200, exclude_if=lambda given: given is None)
    """Identifies the KPI across periods. Compare `key`, which knows the default."""
    name: str = Field(min_length=1, max_length=200)
    unit: str = Field(default="", max_length=40)
    definition: str = Field(default="", max_length=2000)
    range: tuple[Number, Number]
    decimals: int = Field(ge=0, le=MAX_DECIMALS)
    better: Literal["higher", "lower"] | None = None
    usual: tuple[Number, Number] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.id is not None and not self.key:
            raise ValueError(f"id of {self.name!r} is empty; fill it in or leave the key out")
        low, high = self.range
        if low >= high:
            raise ValueError(f"range of {self.name!r} must be [lowest, highest], with the lowest first")
        if any(self.round(end) != end for end in self.range):
            raise ValueError(f"range of {self.name!r} has more than {self.decimals} decimals; raise decimals")
        if self.width > MAX_WIDTH:
            raise ValueError(
                f"range and decimals of {self.name!r} need {self.width} bits, and {MAX_WIDTH} is the limit; "
                "narrow the range, use fewer decimals or choose a larger unit"
            )
        if self.usual and not low <= self.usual[0] <= self.usual[1] <= high:
            raise ValueError(f"usual of {self.name!r} must be [lowest, highest], inside the range")
        return self

    @cached_property
    def key(self) -> str:
        """The id, by default the name, without case and spacing."""
        return fold(self.name if self.id is None else self.id)

    @property
    def labels(self) -> set[str]:
        """What a member may call this KPI, folded."""
        return {self.key, fold(self.name)}

    @cached_property
    def span(self) -> int:
        """The code of the highest answer; the lowest has code 0."""
        return self._steps(self.range[1]) - self._lowest

    @cached_property
    def width(self) -> int:
        return self.span.bit_length()

    def round(self, value: Decimal) -> Decimal:
        """Half to even, to this KPI's decimals."""
        return _EXACT.plus(_EXACT.quantize(value, _STEPS[self.decimals]))

    def allows(self, value: Decimal) -> bool:
        low, high = self.range
        return value.is_finite() and value.copy_abs() < _LIMIT and low <= self.round(value) <= high

    def is_usual(self, value: Decimal) -> bool:
        return self.usual is None or self.usual[0] <= value <= self.usual[1]

    def out_of_range(self, value: Decimal) -> str:
        low, high = self.range
        return f"{self.name}: {value} is outside the range {low:f} to {high:f} {self.unit}".strip()

    def encode(self, value: Decimal) -> int:
        if not self.allows(value):
            raise InputError(f"{self.out_of_range(value)}. Check the value and its unit, or leave it blank.")
        return self._steps(self.round(value)) - self._lowest

    def decode(self, code: int) -> Decimal:
        return _EXACT.scaleb(code + self._lowest, -self.decimals)

    def decode_mean(self, total: int, weight: int) -> Fraction:
        """From a weighted sum of codes to their mean, in the KPI's unit."""
        return Fraction(total + weight * self._lowest, weight * 10**self.decimals)

    def decode_variance(self, total: int, weight: int) -> Fraction:
        """The same for a sum of squared distances between codes."""
        return Fraction(total, weight * 100**self.decimals)

    @cached_property
    def _lowest(self) -> int:
        return self._steps(self.range[0])

    def _steps(self, value: Decimal) -> int:
        return int(_EXACT.scaleb(value, self.decimals))
