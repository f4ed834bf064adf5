"""Protected figures from two sums. The provider adds the noise, so it hides answers from readers alone."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from decimal import Context
from fractions import Fraction
from math import floor

from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from peerveil.benchmarking.draws import Draws, Subject
from peerveil.identity.credentials import Credentials
from peerveil.labels import context
from peerveil.mpc.arithmetic import to_integers
from peerveil.mpc.shares import SharedBits
from peerveil.policy.figures import FROM_SUMS
from peerveil.policy.protection import (
    COUNT_SPREAD,
    NOISE_GAIN,
    PARTS,
    SQUARES_NOISE,
    SUM_NOISE,
    VARIANCE_BITS,
)
from peerveil.programme.kpi import Kpi

_DIGITS = Context(prec=40)
"""Decimal roots and powers are the same on every machine, and finer than the widest KPI's sum."""


def draw(provider: Credentials, period: str, kpi: Kpi, answering: Collection[str]) -> dict[str, Fraction]:
    """For each figure, or each option that is counted, a draw of mean zero and a variance near one.

    It is keyed on those who answered, not on the roster: who comes and goes with a blank gets no new draw.
    """
    key = HKDF(SHA256(), 32, salt=None, info=context("noise key")).derive(provider.key)
    members = hashlib.sha256(context("summed members", *sorted(answering))).hexdigest()
    # With one key there is one share, which is the draw itself.
    draws, column = Draws([key], period, [Subject("", members)]), ([(0, kpi)], [len(answering)])

    def centred(drawn: SharedBits) -> Fraction:
        (bits,) = drawn.held
        total = sum(to_integers(bits[:, each], 1)[0] for each in range(4))
        return NOISE_GAIN * (Fraction(total, 2 ** len(bits)) - 2)

    if kpi.options:
        return {option: centred(draws.tick_noise(*column, place)) for place, option in enumerate(kpi.counted)}
    noise = draws.noise(*column)
    return {figure.name: centred(noise[figure.name]) for figure in FROM_SUMS.figures}


def noisy_counts(counts: Sequence[int], draws: Mapping[str, Fraction]) -> list[int]:
    return [
        floor(count + COUNT_SPREAD * drawn + Fraction(1, 2))
        for count, drawn in zip(counts, draws.values(), strict=True)
    ]


def add_noise(
    kpi: Kpi, answers: int, total: int, squares: int, draws: Mapping[str, Fraction]
) -> dict[str, int]:
    """Each figure as a code in its `Figure.parts`, from the sums of the codes and of their squares.

    The variance is taken about the true mean. About the noisy one, it would tell that mean's noise.
    """
    variance = Fraction(answers * squares - total**2, answers * (answers - 1))
    deviation = Fraction(_DIGITS.sqrt(_DIGITS.divide(variance.numerator, variance.denominator)))
    mean = _in_parts((total + SUM_NOISE * deviation * draws["mean"]) / answers)
    power = SQUARES_NOISE * draws["stddev"] / (answers - 1)
    noisy = _in_parts(variance * Fraction(_DIGITS.exp(_DIGITS.divide(power.numerator, power.denominator))))
    dropped = max(0, noisy.bit_length() - VARIANCE_BITS)
    return {"mean": min(mean, PARTS * kpi.span), "stddev": noisy >> dropped << dropped}


def _in_parts(value: Fraction) -> int:
    return max(0, floor(PARTS * value + Fraction(1, 2)))
