"""The computation of the `trustee` protocol: from shares of the members' records to the released figures.

There are two openings, of the counts and of the figures. Whatever the release does not hold is ANDed to zero
before it is opened. The gates depend only on what is public or has been opened.
"""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from peerveil.benchmarking import secret_rules
from peerveil.benchmarking.columns import Columns, Roster, read_columns
from peerveil.benchmarking.ranked import Case, Ranked
from peerveil.mpc.arithmetic import SharedSum, add_up, sum_of_squares, to_integers, to_lanes
from peerveil.mpc.comparison import exceeds
from peerveil.mpc.shares import Engine, Lanes, SharedBits, concatenate, pack, stack, unpack
from peerveil.mpc.sorting import sort
from peerveil.policy.figures import FIGURES, FROM_RANKS, Figure
from peerveil.policy.results import Figures, released_figures, withheld_figures
from peerveil.policy.rules import MAX_ROSTER, Policy, Reason
from peerveil.programme.programme import Programme

_FIGURES = FROM_RANKS.figures


def compute(engine: Engine, programme: Programme, rosters: Sequence[Roster]) -> list[dict[str, Figures]]:
    """For each roster, the figures by KPI name. All parties get the same."""
    results: list[dict[str, Figures]] = [{} for _ in rosters]
    for columns in read_columns(programme.kpis, rosters):
        released = _Circuit(engine, programme.policy, columns).run()
        for (roster, kpi), figures in zip(columns.subjects, released, strict=True):
            results[roster][kpi.name] = figures
    return [{kpi.name: figures[kpi.name] for kpi in programme.kpis} for figures in results]


class _Circuit:
    def __init__(self, engine: Engine, policy: Policy, columns: Columns) -> None:
        self._engine, self._policy, self._columns = engine, policy, columns
        self._kpis = [kpi for _, kpi in columns.subjects]

    def run(self) -> list[Figures]:
        codes, valid = self.drop_invalid()
        cases = self.open_counts(valid)
        numerators: list[dict[str, int]] = [{} for _ in cases]
        if any(len(self._withheld(case)) < len(FIGURES) for case in set(cases)):
            sort(self._engine, codes)
            ranked = Ranked(codes, cases)
            sums = self.add_numerators(ranked)
            released, reasons = self.apply_rules(ranked, sums)
            cases, numerators = self.open_figures(cases, sums, released, reasons)
        return [
            released_figures(self._policy, kpi, case.answers, self._withheld(case), opened)
            for kpi, case, opened in zip(self._kpis, cases, numerators, strict=True)
        ]

    def drop_invalid(self) -> tuple[SharedBits, SharedBits]:
        """The codes, and which are valid. Blanks and codes out of range get all bits set, and sort last."""
        engine, codes = self._engine, self._columns.codes
        spans = to_lanes(np.array([[kpi.span for kpi in self._kpis]], np.uint64), len(codes))
        valid = engine.and_(self._columns.answered, ~exceeds(engine, codes, spans))
        return ~engine.and_(valid[None], ~codes), valid

    def open_counts(self, valid: SharedBits) -> list[Case]:
        """Where a column has enough answers: how many, and whether enough of them changed."""
        engine, policy, width = self._engine, self._policy, MAX_ROSTER.bit_length()
        flags = valid, engine.and_(valid, self._columns.changed)
        counts = stack(add_up(engine, [SharedSum.of(rows[None]) for rows in flags], width), axis=1)
        too_few = np.array([[policy.min_answers], [policy.min_changed]]).repeat(len(self._kpis), axis=1) - 1
        enough = exceeds(engine, counts, to_lanes(too_few, width))
        opened = engine.open(engine.and_(enough[:1], concatenate((counts[:, 0], ~enough[1:]))))
        answers, unchanged = (to_integers(part, len(self._kpis)) for part in (opened[:-1], opened[-1:]))
        failed = frozenset[Reason](), frozenset([Reason.TOO_LITTLE_CHANGE])
        return [
            Case(n, kpi.better, failed[bit])
            for n, kpi, bit in zip(answers, self._kpis, unchanged, strict=True)
        ]

    def add_numerators(self, ranked: Ranked) -> dict[str, SharedBits]:
        """For each figure, the one integer that it adds to what is known."""

        def weighted(figure: Figure) -> tuple[SharedSum, int]:
            def weights(case: Case) -> dict[int, int]:
                if figure.name in self._withheld(case):
                    return {}
                terms = figure.statistic.terms(case.answers, case.better)
                return {rank: weight for ranks, weight in terms for rank in ranks}

            times = ranked.table(lambda case: list(weights(case).values()))
            return SharedSum.of(ranked.at(lambda case: list(weights(case))), times), int(times.sum(0).max())

        linear = {figure.name: weighted(figure) for figure in _FIGURES if not figure.statistic.of_squares}
        sums, weights = zip(*linear.values(), strict=True)
        totals = add_up(self._engine, sums, ranked.width + max(weights).bit_length())
        squares = sum_of_squares(self._engine, ranked.at(lambda case: range(case.answers)))
        (total_of_squares,) = add_up(
            self._engine, [squares], 2 * ranked.width + int(ranked.answers.max()).bit_length()
        )
        return dict(zip(linear, totals, strict=True)) | {"stddev": total_of_squares}

    def apply_rules(
        self, ranked: Ranked, sums: Mapping[str, SharedBits]
    ) -> tuple[SharedBits, dict[Reason, SharedBits]]:
        """By figure and column: whether it is released and, for each reason, whether the release names it."""
        engine, policy = self._engine, self._policy

        def withheld_by(*failed: Reason) -> Lanes:
            def flags(case: Case) -> list[bool]:
                withheld = self._withheld(case._replace(failed=case.failed.union(failed)))
                return [figure.name in withheld for figure in _FIGURES]

            return pack(ranked.table(flags))

        released = sums["mean"].zeros(len(_FIGURES), sums["mean"].shape[-1]) ^ pack(ranked.answers)
        released = released.where(~withheld_by())
        reasons: dict[Reason, SharedBits] = {}

        def withhold(reason: Reason, fails: SharedBits) -> SharedBits:
            reasons[reason] = engine.and_(released.where(withheld_by(reason)), fails[None])
            return released ^ reasons[reason]

        released = withhold(
            Reason.TOO_LITTLE_VARIETY, secret_rules.lacks_variety(engine, ranked, policy.min_different)
        )
        released = withhold(
            Reason.DOMINANCE,
            secret_rules.is_dominated(engine, ranked, sums["mean"], sums["stddev"], policy.min_rest_percent),
        )
        with_best = released[_FIGURES.index(FIGURES["best_in_class"])]
        return withhold(
            Reason.TIES, engine.and_(with_best, secret_rules.exposes_ties(engine, ranked))
        ), reasons

    def open_figures(
        self,
        cases: Sequence[Case],
        sums: Mapping[str, SharedBits],
        released: SharedBits,
        reasons: Mapping[Reason, SharedBits],
    ) -> tuple[list[Case], list[dict[str, int]]]:
        """The tests that each column has failed, and the numerators of its released figures."""
        numbers = [sums[figure.name] for figure in _FIGURES]
        widths = [len(number) for number in numbers]
        gated = self._engine.and_(
            released.take(np.repeat(np.arange(len(numbers)), widths)), concatenate(numbers)
        )
        opened = self._engine.open(concatenate((gated, *reasons.values())))

        *parts, named = np.split(opened, np.cumsum(widths))
        values = zip(*(to_integers(part, len(cases)) for part in parts), strict=True)
        failed = unpack(named, len(cases)).reshape(len(reasons), len(numbers), -1).max(axis=1).T.tolist()
        names = [figure.name for figure in _FIGURES]
        return (
            [
                case._replace(failed=case.failed.union(compress(reasons, flags)))
                for case, flags in zip(cases, failed, strict=True)
            ],
            [dict(zip(names, column, strict=True)) for column in values],
        )

    def _withheld(self, case: Case) -> Mapping[str, Reason]:
        return withheld_figures(FROM_RANKS, self._policy, case.better, case.answers, case.failed)
