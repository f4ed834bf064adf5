"""What can be told of an expression before anyone has answered."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce
from itertools import product
from math import gcd, lcm

from peerveil.labels import context
from peerveil.programme.quantity import Quantity

MAX_TERMS = 300
"""Numbers and entries in a formula, with those of the KPIs that it builds on. It bounds the fractions."""
_CONSTANT = ""
_ZERO, _ONE = Fraction(0), Fraction(1)


@dataclass(frozen=True)
class Shape:
    bounds: tuple[Fraction, Fraction] | None
    """No value lies outside these."""
    step: Fraction | None
    """Every value is a multiple of this. A division by an entry leaves none."""
    terms: Mapping[str, Fraction]
    """The expression as a weighted sum of what cannot be multiplied out, so that spellings compare equal."""
    size: int = 1
    """Its numbers and entries, with those of other KPIs' formulas."""

    @property
    def constant(self) -> Fraction | None:
        return self.terms.get(_CONSTANT, _ZERO) if self.terms.keys() <= {_CONSTANT} else None

    @property
    def factor(self) -> Fraction:
        return self.terms[min(self.terms)] if self.terms else _ONE

    @property
    def key(self) -> str:
        """Equal for expressions that differ by their `factor` alone."""
        factor = self.factor
        return _name(*(f"{term} {weight / factor}" for term, weight in sorted(self.terms.items())))


def shape_of_entry(quantity: Quantity, previous: bool = False) -> Shape:
    low, high = map(Fraction, quantity.range)
    term = _name("previous" if previous else "id", quantity.key)
    return Shape((low, high), Fraction(1, 10**quantity.decimals), {term: _ONE})


def shape_of_number(value: Fraction) -> Shape:
    return Shape((value, value), abs(value), {_CONSTANT: value} if value else {})


def shape_of_result(operator: str, shapes: Sequence[Shape]) -> Shape:
    """Raises `ValueError` past the limit, and where a divisor is always zero."""
    if operator == "/" and shapes[1].constant == 0:
        raise ValueError("it always divides by zero")
    if (size := sum(shape.size for shape in shapes)) > MAX_TERMS:
        raise ValueError(f"with the KPIs that it builds on, it has more than {MAX_TERMS} numbers and ids")
    return replace(_apply(operator, shapes), size=size)


def _apply(operator: str, shapes: Sequence[Shape]) -> Shape:
    match operator, shapes:
        case "negative", [only]:
            return _scaled(only, -_ONE)
        case "abs", [only]:
            return _extreme("max", [only, _scaled(only, -_ONE)])
        case "+" | "-", [left, right]:
            return _sum(left, right if operator == "+" else _scaled(right, -_ONE))
        case "*" | "/", [left, right]:
            return _product(left, right if operator == "*" else _inverse(right))
    return _extreme(operator, shapes)


def _scaled(shape: Shape, factor: Fraction) -> Shape:
    return _product(shape, shape_of_number(factor))


def _sum(left: Shape, right: Shape) -> Shape:
    a, b = left.bounds, right.bounds
    terms = {
        term: left.terms.get(term, _ZERO) + right.terms.get(term, _ZERO)
        for term in {*left.terms, *right.terms}
    }
    return Shape(
        (a[0] + b[0], a[1] + b[1]) if a and b else None,
        _common_step(left.step, right.step),
        {term: weight for term, weight in terms.items() if weight},
    )


def _product(left: Shape, right: Shape) -> Shape:
    if left.constant is not None:
        left, right = right, left
    if right.constant is None:
        terms = {_name("*", *sorted([left.key, right.key])): left.factor * right.factor}
    else:
        terms = {term: weight * right.constant for term, weight in left.terms.items() if right.constant}
    corners = [a * b for a, b in product(left.bounds or (), right.bounds or ())]
    return Shape(
        (min(corners), max(corners)) if corners else None,
        None if left.step is None or right.step is None else left.step * right.step,
        terms,
    )


def _inverse(shape: Shape) -> Shape:
    if shape.constant is not None:
        return shape_of_number(1 / shape.constant)
    bounds = None
    if shape.bounds and shape.step:  # a divisor is not zero, and so at least a step from it
        (low, high), step = shape.bounds, shape.step
        ends = [1 / end for end in (low, -step, step, high) if end and low <= end <= high]
        bounds = min(ends, default=_ZERO), max(ends, default=_ZERO)
    return Shape(bounds, None, {_name("/", shape.key): 1 / shape.factor})


def _extreme(operator: str, shapes: Sequence[Shape]) -> Shape:
    pick, known = min if operator == "min" else max, [shape.bounds for shape in shapes if shape.bounds]
    if len(constants := [shape.constant for shape in shapes if shape.constant is not None]) == len(shapes):
        return shape_of_number(pick(constants))
    scale = max(abs(shape.factor) for shape in shapes if shape.terms)
    return Shape(
        (pick(low for low, _ in known), pick(high for _, high in known))
        if len(known) == len(shapes)
        else None,
        reduce(_common_step, (shape.step for shape in shapes)),
        {
            _name(
                operator,
                *sorted(f"{each.key} {each.factor / scale}" if each.terms else "0" for each in shapes),
            ): scale
        },
    )


def _common_step(a: Fraction | None, b: Fraction | None) -> Fraction | None:
    if a is None or b is None:
        return None
    return Fraction(gcd(a.numerator, b.numerator), lcm(a.denominator, b.denominator))


def _name(*parts: str) -> str:
    return hashlib.sha256(context("expression", *parts)).hexdigest()
