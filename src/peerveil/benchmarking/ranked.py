"""Sorted columns whose counts have been opened. Which rank matters where is public from here on."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from peerveil.mpc.arithmetic import Integers, SharedSum
from peerveil.mpc.shares import SharedBits, pack, stack
from peerveil.policy.rules import Reason
from peerveil.policy.statistics import Better, Terms


class Case(NamedTuple):
    """What all parties know of a column."""

    answers: int
    """Zero below the policy's minimum."""
    better: Better | None
    failed: frozenset[Reason]


class Ranked:
    def __init__(self, codes: SharedBits, cases: Sequence[Case]) -> None:
        """In each lane, the first `answers` rows of the codes are the answers, lowest first."""
        self._codes, self.width = codes, len(codes)
        numbers = {case: number for number, case in enumerate(dict.fromkeys(cases))}
        self._cases, self._of_lane = list(numbers), np.array([numbers[case] for case in cases])
        self.answers = self.table(lambda case: [case.answers])[0]

    def table(self, entries: Callable[[Case], Sequence[int]], missing: int = 0) -> Integers:
        """Each column's entries, down its lane. They are worked out once for each case."""
        columns = [entries(case) for case in self._cases]
        table = np.full((max(1, *map(len, columns)), len(columns)), missing, np.int64)
        for number, column in enumerate(columns):
            table[: len(column), number] = column
        return table[:, self._of_lane]

    def at(self, ranks: Callable[[Case], Sequence[int]]) -> SharedBits:
        """The answers at each column's ranks, then zeros. The axes are bit, place in `ranks`, and lane."""
        picked = []
        for wanted in self.table(lambda case: ranks(case) if case.answers else (), missing=-1):
            rows = np.flatnonzero(np.bincount(wanted + 1)[1:])
            picked.append(self._codes.take(rows, axis=1).where(pack(wanted == rows[:, None])).parity(axis=1))
        return stack(picked, axis=1)

    def within(self, run: Callable[[Case], range]) -> SharedBits:
        """The answers in each column's run of ranks, in their rows, with zeros around them."""
        starts, stops = self.table(lambda case: [run(case).start, run(case).stop])
        rows = np.arange(starts[starts < stops].min(initial=stops.max()), stops.max())
        return self._codes.take(rows, axis=1).where(pack((starts <= rows[:, None]) & (rows[:, None] < stops)))

    def total(self, terms: Callable[[Case], Terms]) -> SharedSum:
        """Of any number of single ranks, and at most one longer run, whose weight must be one."""

        def singles(case: Case) -> dict[int, int]:
            return {ranks.start: weight for ranks, weight in terms(case) if len(ranks) == 1}

        def run(case: Case) -> range:
            return next((ranks for ranks, _ in terms(case) if len(ranks) > 1), range(0))

        weights = self.table(lambda case: list(singles(case).values()))
        return SharedSum.of(self.within(run)) + SharedSum.of(
            self.at(lambda case: list(singles(case))), weights
        )
