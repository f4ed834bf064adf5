"""The figures, each declared once. The computations, the exports and the reports' words follow from this."""

from dataclasses import dataclass, replace
from fractions import Fraction

from peerveil.policy.protection import PARTS
from peerveil.policy.rules import Policy, Reason, Threshold
from peerveil.policy.statistics import BestQuarter, Better, Mean, Outermost, Quantile, Statistic, Variance


@dataclass(frozen=True)
class Rule:
    reason: Reason
    """What the release says of a figure that this rule withholds."""
    only_if_better: Better | None = None


@dataclass(frozen=True, eq=False)
class Figure:
    name: str
    """In releases and exports."""
    title: str
    statistic: Statistic
    threshold: Threshold
    """The policy's key for the answers that it needs."""
    rules: tuple[Rule, ...]
    """Those that can withhold it. Where several fail, the release names the first."""
    only_protected: bool = False
    """Other releases do not mention it."""

    @property
    def parts(self) -> int:
        """A protected figure is rounded to one of so many parts of the KPI's step, or of its square."""
        return PARTS if self.statistic.stretched else 1

    def answers_needed(self, policy: Policy) -> int:
        own: int = getattr(policy, self.threshold)
        return max(policy.min_answers, own)


_VARIETY = (Rule(Reason.TOO_LITTLE_VARIETY),)
_ALWAYS = Rule(Reason.TOO_LITTLE_CHANGE), *_VARIETY
_WITH_DOMINANCE = *_ALWAYS, Rule(Reason.DOMINANCE)
_WITH_LOW_TIES = *_ALWAYS, Rule(Reason.TIES, only_if_better="lower")
_WITH_HIGH_TIES = *_ALWAYS, Rule(Reason.TIES, only_if_better="higher")

FIGURES = {
    figure.name: figure
    for figure in (
        Figure("mean", "Mean", Mean(), "min_answers", _WITH_DOMINANCE),
        Figure("stddev", "Standard deviation", Variance(), "min_answers_spread", _WITH_DOMINANCE),
        Figure("p10", "10th percentile", Quantile(Fraction(1, 10)), "min_answers_tails", _ALWAYS),
        Figure("q1", "Lower quartile", Quantile(Fraction(1, 4)), "min_answers", _WITH_LOW_TIES),
        Figure("median", "Median", Quantile(Fraction(1, 2)), "min_answers", _ALWAYS),
        Figure("q3", "Upper quartile", Quantile(Fraction(3, 4)), "min_answers", _WITH_HIGH_TIES),
        Figure("p90", "90th percentile", Quantile(Fraction(9, 10)), "min_answers_tails", _ALWAYS),
        Figure("best_in_class", "Best in class", BestQuarter(), "min_answers_spread", _WITH_DOMINANCE),
        Figure(
            "highest_five",
            "Highest five",
            Outermost(True),
            "min_answers_spread",
            _VARIETY,
            only_protected=True,
        ),
        Figure(
            "lowest_five",
            "Lowest five",
            Outermost(False),
            "min_answers_spread",
            _VARIETY,
            only_protected=True,
        ),
    )
}
"""By name, in the order of the exports' columns."""
SUMS = {"pooled": "Pooled", "total": "Total"}
"""The titles of the figures that a KPI has only if it asks for them. They need `min_answers`."""
RULES_OF_SUMS = {"pooled": "median", "total": "mean"}
"""Each is withheld whenever that figure is, as well as for dominance in the sum."""
SHARES = "shares"
"""What a yes or no, or a choice, has in place of all figures. They need `min_answers_spread`."""


def repeated_by_best_in_class(answers: int, better: Better | None) -> str | None:
    """The figure that is the same sum. Best in class takes its draws, or the two could be averaged."""
    best = FIGURES["best_in_class"].statistic.terms(answers, better)
    outermost = "highest_five", "lowest_five"
    return next((name for name in outermost if FIGURES[name].statistic.terms(answers, better) == best), None)


@dataclass(frozen=True, eq=False)
class FigureSet:
    """What one way of computing can release."""

    figures: tuple[Figure, ...]
    centre: Figure
    """What a member is compared with."""
    headline: dict[str, str]
    """The few figures that a terminal has room for, by name, with their headings."""
    ranked: bool
    """Whether the answers are put in order. Without that, variety and dominance are `judge_sums`."""
    spare_answers: int = 0
    """Offers beyond `min_answers` that a KPI needs, where members can drop out of a computation."""


FROM_RANKS = FigureSet(
    tuple(figure for figure in FIGURES.values() if not figure.only_protected),
    centre=FIGURES["median"],
    headline={"q1": "Q1", "median": "Median", "q3": "Q3", "best_in_class": "Best in class"},
    ranked=True,
)
PROTECTED = replace(FROM_RANKS, figures=tuple(FIGURES.values()))
FROM_SUMS = FigureSet(
    tuple(figure for figure in FIGURES.values() if isinstance(figure.statistic, Mean)),
    centre=FIGURES["mean"],
    headline={"mean": "Mean", "stddev": "Standard deviation"},
    ranked=False,
    spare_answers=2,
)
