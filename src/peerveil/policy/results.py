"""What is released about one KPI in one roster: which figures are withheld, and the others' values."""

from collections.abc import Callable, Collection, Mapping, Sequence
from decimal import Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Annotated, Protocol

from pydantic import AfterValidator

from peerveil.model import Model, optional
from peerveil.policy.figures import FIGURES, RULES_OF_SUMS, SHARES, SUMS, Figure, FigureSet
from peerveil.policy.rules import FEW, Policy, Reason
from peerveil.policy.statistics import Better

_DIGITS = Context(prec=34)


def _declared(name: str) -> str:
    if name not in FIGURES and name not in SUMS and name != SHARES:
        raise ValueError("there is no such figure")
    return name


_Name = Annotated[str, AfterValidator(_declared)]


class Figures(Model):
    """Each figure is either in `exact` or in `withheld`."""

    answers: int | None
    """The count; `None` below the policy's minimum."""
    exact: dict[_Name, Fraction]
    """In the KPI's unit. A square root is seldom rational, so "stddev" holds the sample variance."""
    withheld: dict[_Name, Reason]
    shares: dict[str, int] | None = optional(None)
    """By option, how many ticked it, held between `FEW` and `answers - FEW`: "few" and "nearly all"."""

    def value(self, figure: str) -> Decimal | None:
        """The figure to 34 significant digits, or `None` if it is withheld."""
        if figure not in self.exact:
            return None
        fraction = self.exact[figure]
        value = _DIGITS.divide(fraction.numerator, fraction.denominator)
        return _DIGITS.sqrt(value) if figure in FIGURES and FIGURES[figure].statistic.of_squares else value


class Scale(Protocol):
    """What the policy needs to know of a KPI."""

    @property
    def better(self) -> Better | None: ...
    @property
    def range(self) -> tuple[Decimal, Decimal]: ...
    @property
    def pooled(self) -> bool: ...
    @property
    def total(self) -> bool: ...
    def decode_mean(self, total: int, weight: int) -> Fraction: ...
    def decode_variance(self, total: int, weight: int) -> Fraction: ...


@lru_cache(maxsize=4096)
def withheld_figures(
    computed: FigureSet, policy: Policy, better: Better | None, answers: int, failed: frozenset[Reason]
) -> Mapping[str, Reason]:
    """By name, the figures that must not be opened, given the tests that the answers have `failed`."""

    def reason(figure: Figure) -> Reason | None:
        if figure.statistic.needs_direction and better is None:
            return Reason.NO_DIRECTION
        if figure not in computed.figures:
            return Reason.NOT_IN_PROTOCOL
        if answers < figure.answers_needed(policy) or Reason.TOO_FEW_ANSWERS in failed:
            return Reason.TOO_FEW_ANSWERS
        applying = (rule.reason for rule in figure.rules if rule.only_if_better in (None, better))
        return next((reason for reason in applying if reason in failed), None)

    mentioned = (
        figure for figure in FIGURES.values() if not figure.only_protected or figure in computed.figures
    )
    return {figure.name: why for figure in mentioned if (why := reason(figure))}


def released_figures(
    policy: Policy, kpi: Scale, answers: int, withheld: Mapping[str, Reason], numerators: Mapping[str, int]
) -> Figures:
    """`numerators` has, for each figure that is not withheld, its statistic's sum over the answers' codes."""

    def value(figure: Figure, numerator: int) -> Fraction:
        if figure.statistic.of_squares:
            return kpi.decode_variance(answers * numerator - numerators["mean"] ** 2, answers * (answers - 1))
        return kpi.decode_mean(numerator, total_weight(figure, answers, kpi.better))

    return _figures(policy, answers, withheld, numerators, value)


def protected_figures(
    policy: Policy, kpi: Scale, answers: int, withheld: Mapping[str, Reason], parts: Mapping[str, int]
) -> Figures:
    """`parts` has each figure that is not withheld, as a code in its `Figure.parts`."""

    def value(figure: Figure, count: int) -> Fraction:
        return (kpi.decode_variance if figure.statistic.of_squares else kpi.decode_mean)(count, figure.parts)

    return _figures(policy, answers, withheld, parts, value)


def with_sums(figures: Figures, kpi: Scale, sums: Mapping[str, Fraction]) -> Figures:
    """`sums` are those that are released. A total gives the mean, or two noises could be averaged."""
    exact, withheld = figures.exact | dict(sums), dict(figures.withheld)
    for name, figure in RULES_OF_SUMS.items():
        if getattr(kpi, name) and name not in sums:
            withheld[name] = withheld.get(figure, Reason.SUM_DOMINANCE)
    if "total" in sums and figures.answers:
        low, high = map(Fraction, kpi.range)
        exact["mean"] = min(max(sums["total"] / figures.answers, low), high)
    return Figures.model_construct(answers=figures.answers, exact=exact, withheld=withheld)


def why_no_shares(policy: Policy, answers: int, failed: Collection[Reason]) -> Reason | None:
    if answers < policy.answers_for_shares:
        return Reason.TOO_FEW_ANSWERS
    return min(failed, default=None)


def released_shares(
    policy: Policy, options: Sequence[str], answers: int, failed: Collection[Reason], counts: Sequence[int]
) -> Figures:
    """A last option without a count of its own has the rest."""
    shown = answers if answers >= policy.min_answers else None
    if reason := why_no_shares(policy, answers, failed):
        return Figures(answers=shown, exact={}, withheld={SHARES: reason})
    held = [min(max(count, FEW), answers - FEW) for count in (*counts, answers - counts[0])]
    return Figures(answers=shown, exact={}, withheld={}, shares=dict(zip(options, held, strict=False)))


@lru_cache(maxsize=4096)
def total_weight(figure: Figure, answers: int, better: Better | None) -> int:
    return sum(len(ranks) * weight for ranks, weight in figure.statistic.terms(answers, better))


def _figures(
    policy: Policy,
    answers: int,
    withheld: Mapping[str, Reason],
    integers: Mapping[str, int],
    value: Callable[[Figure, int], Fraction],
) -> Figures:
    return Figures.model_construct(  # a batch has tens of thousands, and validating copies each fraction
        answers=answers if answers >= policy.min_answers else None,
        exact={
            name: value(FIGURES[name], integer) for name, integer in integers.items() if name not in withheld
        },
        withheld=dict(withheld),
    )
