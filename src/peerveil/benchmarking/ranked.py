"""Columns in order, whose counts have been opened. Which rank matters where is public from here on."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from peerveil.mpc.arithmetic import Integers, SharedSum
from peerveil.mpc.selection import partition
from peerveil.mpc.shares import Engine, SharedBits, pack, stack
from peerveil.mpc.sorting import sort, sorting_gates
from peerveil.policy.rules import Reason
from peerveil.policy.statistics import Better, Terms

_WORTH_SHUFFLING = 5 * 10**8
"""Gates of a sorting network. Selection saves most of them, and takes about a thousand more steps."""


class Case(NamedTuple):
    """What all parties know of a column."""

    answers: int
    """Zero below the policy's minimum."""
    better: Better | None
    failed: frozenset[Reason]


class Ranked:
    def __init__(
        self,
        engine: Engine,
        codes: SharedBits,
        cases: Sequence[Case],
        splits: Callable[[Case], Collection[int]],
    ) -> None:
        """Blanks must have the highest code. Runs of ranks can be read that start and stop at `splits`."""
        numbers = {case: number for number, case in enumerate(dict.fromkeys(cases))}
        self._cases, self._of_lane = list(numbers), np.array([numbers[case] for case in cases])
        self._splits = {case: splits(case) if case.answers else () for case in numbers}
        self.answers, self.width = self.table(lambda case: [case.answers])[0], len(codes)
        if sorting_gates(codes) < _WORTH_SHUFFLING:
            self._codes = sort(engine, codes)
        else:
            self._codes = partition(engine, codes, [self._splits[case] for case in cases])

    def table(self, entries: Callable[[Case], Sequence[int]], missing: int = 0) -> Integers:
        """Each column's entries, down its lane. They are worked out once for each case."""
        columns = [entries(case) for case in self._cases]
        table = np.full((max(1, *map(len, columns)), len(columns)), missing, np.int64)
        for number, column in enumerate(columns):
            table[: len(column), number] = column
        return table[:, self._of_lane]

    def at(self, ranks: Callable[[Case], Sequence[int]]) -> SharedBits:
        """The answers at each column's ranks, then zeros. The axes are bit, place in `ranks`, and lane."""
        self._require(lambda case: (range(rank, rank + 1) for rank in ranks(case)))
        picked = []
        for wanted in self.table(lambda case: ranks(case) if case.answers else (), missing=-1):
            rows = np.flatnonzero(np.bincount(wanted + 1)[1:])
            picked.append(self._codes.take(rows, axis=1).where(pack(wanted == rows[:, None])).parity(axis=1))
        return stack(picked, axis=1)

    def within(self, run: Callable[[Case], range]) -> SharedBits:
        """The answers in each column's run of ranks, in any order, with zeros around them."""
        self._require(lambda case: [run(case)])
        starts, stops = self.table(lambda case: [run(case).start, run(case).stop])
        first, longest = starts[starts < stops].min(initial=stops.max()), max(1, (stops - starts).max())
        # Rows that lie the longest run apart are laid on each other, since no lane has an answer in both.
        rows = first + np.arange(-((first - stops.max()) // longest) * longest).reshape(-1, longest)
        wanted = pack((starts <= rows[..., None]) & (rows[..., None] < stops))
        return self._codes.take(rows.clip(max=stops.max() - 1), axis=1).where(wanted).parity(axis=1)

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

    def _require(self, runs: Callable[[Case], Iterable[range]]) -> None:
        """Also after a whole sort, so that any test finds a rank that a large roster would get wrong."""
        for case, splits in self._splits.items():
            for run in filter(None, runs(case) if case.answers else ()):
                if run.start not in splits or run.stop not in splits:
                    raise ValueError(f"Of {case.answers} answers, those in {run} were not set apart.")
