"""The computation of the `trustee` protocol: from shares of the members' records to the released figures.

Whatever is opened is opened here, under the label (roster's index, KPI's name, what it is). Each step
works on all columns that are still in, and its shape depends only on what is public or already opened.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from peerveil.benchmarking import secret_rules
from peerveil.benchmarking.columns import Columns, read_columns
from peerveil.errors import ProtocolError
from peerveil.labels import context
from peerveil.mpc import arithmetic, link
from peerveil.mpc.arithmetic import Limbs
from peerveil.mpc.channel import Channel
from peerveil.mpc.planes import Bits, Indices
from peerveil.mpc.session import Session
from peerveil.mpc.sorting import sort
from peerveil.policy.figures import FIGURES, FROM_RANKS
from peerveil.policy.results import Figures, released_figures, withheld_figures
from peerveil.policy.rules import Policy, Reason
from peerveil.programme.kpi import Kpi
from peerveil.programme.programme import Programme

Label = tuple[int, str, str]
Opened = dict[str, int]
"""What has been opened of one column: "answers", and the tests' bits and the figures' numerators by name."""
_TESTS = {
    "enough": Reason.TOO_FEW_ANSWERS,
    "change": Reason.TOO_LITTLE_CHANGE,
    "variety": Reason.TOO_LITTLE_VARIETY,
    "balance": Reason.DOMINANCE,
    "blend": Reason.TIES,
}


def compute(
    party: int, channel: Channel, programme: Programme, rosters: Sequence[Sequence[bytes]]
) -> list[dict[str, Figures]]:
    """For each roster, the figures by KPI name. The provider is party 0 and the trustee party 1.

    `rosters[r][m]` is this party's XOR share of a member's record, which may hold any bits.
    """
    if not rosters:
        return []
    columns, answered, changed = read_columns(programme.kpis, rosters)
    batch = hashlib.sha256(
        context("batch", programme.digest, *(str(len(roster)) for roster in rosters))
    ).digest()
    if link.exchange(channel, bytes([party]) + batch) != bytes([1 - party]) + batch:
        raise ProtocolError(
            "The computing parties disagree on the programme, the rosters' sizes or their roles. "
            "Check that both work on the same period."
        )
    circuit = _Circuit(Session(party, channel), programme.policy)
    circuit.run(columns, answered, changed)
    return [
        {kpi.name: circuit.figures(roster, kpi) for kpi in programme.kpis} for roster in range(len(rosters))
    ]


class _Circuit:
    def __init__(self, session: Session, policy: Policy) -> None:
        self._session = session
        self._policy = policy
        self.opened: dict[tuple[int, str], Opened] = defaultdict(dict)

    def run(self, columns: Columns, answered: Bits, changed: Bits) -> None:
        session, policy = self._session, self._policy
        counts = secret_rules.drop_invalid(session, columns, answered, changed)
        enough, change = secret_rules.reach(session, counts, (policy.min_answers, policy.min_changed))
        passed = self._test("enough", columns, enough)
        columns = columns.where(passed)
        answers = self._open_each("answers", columns, counts[0, passed], secret_rules.COUNT_BITS)
        self._test("change", columns, change[passed])
        if not (due := self._any_due(columns)).any():
            return

        columns = columns.where(due)
        sort(session, columns.codes, columns.sizes, columns.widths)
        ranked = columns.first(answers[due])
        self._test("variety", ranked, secret_rules.has_variety(session, ranked, policy.min_different))
        if not (due := self._any_due(ranked)).any():
            return

        ranked = ranked.where(due)
        bits = secret_rules.moment_bits(ranked)
        values = arithmetic.lift(session, ranked.codes, ranked.code_widths, bits)
        squares = arithmetic.square_lifted(session, ranked.codes, ranked.code_widths, values)
        balance = secret_rules.lacks_dominance(session, ranked, values, squares, policy.min_rest_percent)
        self._test("balance", ranked, balance)
        with_best = ["best_in_class" not in self._withheld(*subject) for subject in ranked.subjects]
        if any(with_best):
            tested = ranked.where(np.array(with_best))
            self._test("blend", tested, secret_rules.quartile_blends(session, tested))
        self._open(dict(self._numerators(ranked, values, squares)), bits)

    def figures(self, roster: int, kpi: Kpi) -> Figures:
        opened = self.opened[roster, kpi.name]
        return released_figures(
            self._policy, kpi, opened.get("answers", 0), self._withheld(roster, kpi), opened
        )

    def _withheld(self, roster: int, kpi: Kpi) -> Mapping[str, Reason]:
        """By the tests so far."""
        opened = self.opened[roster, kpi.name]
        failed = frozenset(reason for test, reason in _TESTS.items() if opened.get(test) == 0)
        return withheld_figures(FROM_RANKS, self._policy, kpi.better, opened.get("answers", 0), failed)

    def _any_due(self, columns: Columns) -> NDArray[np.bool_]:
        return np.array([len(self._withheld(*subject)) < len(FIGURES) for subject in columns.subjects], bool)

    def _numerators(self, ranked: Columns, values: Limbs, squares: Limbs) -> Iterator[tuple[Label, int]]:
        """Shares of the one integer that each figure to be released adds to what is known."""
        withheld = [self._withheld(*subject) for subject in ranked.subjects]
        for figure in FROM_RANKS.figures:
            terms = [
                ((roster, kpi.name, figure.name), start + ranks.start, start + ranks.stop, weight)
                for (roster, kpi), start, size, out in zip(
                    ranked.subjects, ranked.starts.tolist(), ranked.sizes.tolist(), withheld, strict=True
                )
                if figure.name not in out
                for ranks, weight in figure.statistic.terms(size, kpi.better)
            ]
            if terms:
                labels, starts, stops, weights = zip(*terms, strict=True)
                sums = arithmetic.sums(
                    squares if figure.statistic.of_squares else values, np.array(starts), np.array(stops)
                )
                shares: dict[Label, int] = defaultdict(int)
                for label, weight, share in zip(labels, weights, sums, strict=True):
                    shares[label] += weight * share
                yield from shares.items()

    def _test(self, name: str, columns: Columns, shares: Bits) -> NDArray[np.bool_]:
        return self._open_each(name, columns, shares.tolist(), 1).astype(bool)

    def _open_each(self, name: str, columns: Columns, shares: Iterable[int], bits: int) -> Indices:
        labels = ((roster, kpi.name, name) for roster, kpi in columns.subjects)
        return np.array(self._open(dict(zip(labels, shares, strict=True)), bits), np.int64)

    def _open(self, shares: dict[Label, int], bits: int) -> list[int]:
        values = self._session.open(shares, bits)
        for (roster, kpi, name), value in values.items():
            self.opened[roster, kpi][name] = value
        return list(values.values())
