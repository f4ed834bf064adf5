"""The secret draws of protected figures. No party knows one, and the same question always gets the same.

Share j of a draw is SHAKE-256 of that share's lasting key and the question.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from peerveil.benchmarking.closing import Roster
from peerveil.labels import context
from peerveil.mpc.shares import Lanes, SharedBits, pack
from peerveil.policy.figures import FIGURES, repeated_by_best_in_class
from peerveil.policy.protection import FACTOR_BITS, draw_bits
from peerveil.programme.kpi import Kpi
from peerveil.programme.quantity import MAX_WIDTH, fold

_DRAW_BYTES = -(-draw_bits(MAX_WIDTH) // 8)


class Subject(NamedTuple):
    """What a roster's draws are keyed on."""

    name: str
    """Of its largest group, or its cut. It lasts while members come and go, and through a new label."""
    members: str
    """A hash of its members' pseudonyms."""


def subject_of(roster: Roster) -> Subject:
    members = hashlib.sha256(context("roster members", *sorted(roster.members))).hexdigest()
    if roster.groups:
        return Subject(f"group {roster.host}", members)
    return Subject(f"cut {next(iter(roster.cuts)).key}", members)


@dataclass(frozen=True)
class Draws:
    keys: Sequence[bytes] = field(repr=False)
    """One for each share that this party holds."""
    period: str
    rosters: Sequence[Subject]

    def factors(self, columns: Sequence[tuple[int, Kpi]]) -> SharedBits:
        """The axes are bit, end (low, high) and lane."""
        questions = [context("factor draw", self.rosters[roster].name, kpi.key) for roster, kpi in columns]
        return _planes(self._bytes(questions, 2, 1), FACTOR_BITS)

    def noise(self, columns: Sequence[tuple[int, Kpi]], answers: Sequence[int]) -> dict[str, SharedBits]:
        """For each figure, four fractions below one, of which two last. The axes are bit, draw and lane."""
        # A figure's draws lie at its place in `FIGURES`, so a new figure goes at the end.
        drawn = self._layers([(roster, [kpi.key]) for roster, kpi in columns], answers, len(FIGURES))
        places = dict(zip(FIGURES, np.arange(4 * len(FIGURES)).reshape(2, -1, 2).swapaxes(0, 1), strict=True))
        for column, ((_, kpi), count) in enumerate(zip(columns, answers, strict=True)):
            if repeated := repeated_by_best_in_class(count, kpi.better):
                drawn[:, places["best_in_class"], :, column] = drawn[:, places[repeated], :, column]
        bits = np.array([draw_bits(kpi.width) for _, kpi in columns])
        # A column's draws must not depend on the widest KPI beside it.
        planes = _planes(drawn, bits.max()).where(pack(np.arange(bits.max(), 0, -1)[:, None, None] <= bits))
        return {name: planes.take(own.reshape(-1), axis=1) for name, own in places.items()}

    def sum_factors(self, sums: Sequence[tuple[int, str]]) -> SharedBits:
        """As `factors`, with one end. A sum is a roster and a `Summand.key`."""
        questions = [context("factor draw", self.rosters[roster].name, "sum", key) for roster, key in sums]
        return _planes(self._bytes(questions, 1, 1), FACTOR_BITS)

    def sum_noise(
        self, sums: Sequence[tuple[int, str]], uses: Sequence[str], answers: Sequence[int]
    ) -> SharedBits:
        """As `noise`, for one figure. One draw of each layer is the expression's, and the other this use's.

        Were all its own, many uses could be averaged. Were all common, two could be subtracted.
        """
        common = [(roster, ["sum", key]) for roster, key in sums]
        own = [(roster, [*names, use]) for (roster, names), use in zip(common, uses, strict=True)]
        drawn = self._layers(common, answers, 1)
        drawn[:, 1::2] = self._layers(own, answers, 1)[:, 1::2]
        return _planes(drawn, draw_bits(MAX_WIDTH))

    def tick_noise(
        self, columns: Sequence[tuple[int, Kpi]], answers: Sequence[int], place: int
    ) -> SharedBits:
        """The same for the count of each KPI's option at that place."""
        subjects = [
            (roster, ["ticks", kpi.key, *map(fold, kpi.options[place:][:1])]) for roster, kpi in columns
        ]
        return _planes(self._layers(subjects, answers, 1), draw_bits(0))

    def _layers(
        self, subjects: Sequence[tuple[int, Sequence[str]]], answers: Sequence[int], figures: int
    ) -> Lanes:
        """Two lasting draws for each figure, and then two of the period's."""
        parts = [
            (self.rosters[roster].members, str(count), *names)
            for (roster, names), count in zip(subjects, answers, strict=True)
        ]
        layers = (
            [context("lasting draw", *each) for each in parts],
            [context("period draw", *each, self.period) for each in parts],
        )
        return np.concatenate([self._bytes(each, 2 * figures, _DRAW_BYTES) for each in layers], axis=1)

    def _bytes(self, questions: Sequence[bytes], count: int, size: int) -> Lanes:
        """The axes are share, draw, byte and column."""
        drawn = b"".join(
            hashlib.shake_256(key + question).digest(count * size)
            for key in self.keys
            for question in questions
        )
        by_column = np.frombuffer(drawn, np.uint8).reshape(len(self.keys), len(questions), count, size)
        return np.ascontiguousarray(by_column.transpose(0, 2, 3, 1))


def _planes(drawn: Lanes, bits: int) -> SharedBits:
    """The first so many bits of each draw, as a number: the last of them is its lowest."""
    planes = [pack(drawn[:, :, bit // 8] & 0x80 >> bit % 8) for bit in reversed(range(bits))]
    return SharedBits(np.stack(planes, axis=1))
