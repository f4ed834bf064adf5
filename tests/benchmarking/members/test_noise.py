"""Protected figures under `members`: what the draws are keyed on, and what the noise hides."""

from decimal import Decimal
from fractions import Fraction
from math import log
from statistics import correlation, fmean, stdev

import pytest
from support import harness
from support.members_in_memory import Run, certified

from peerveil.benchmarking.members.messages import Round
from peerveil.benchmarking.members.noise import add_noise, draw
from peerveil.programme.kpi import Kpi

AMOUNT = Kpi(name="Amount", range=(0, 10**9), decimals=0)
CODES = [1000 + 37 * number**2 for number in range(25)]
MEMBERS = [f"m{number}" for number in range(25)]
PROVIDER = certified(1)[0].model_copy(update={"key": bytes(32)})


def noisy(codes, draws, kpi=AMOUNT):
    return add_noise(kpi, len(codes), sum(codes), sum(code**2 for code in codes), draws)


def test_a_run_is_keyed_on_those_whose_answers_were_summed():
    programme = harness.programme(protocol="members", policy={})
    answers = [harness.answers_of(number) for number in range(21)] + [{"Days": Decimal(30)}]
    run, margin = Run(programme, answers), programme.kpis[0]
    figures = run.finish({0: Round.MASK})["Margin"]
    draws = draw(run.provider, "2025-Q1", margin, MEMBERS[20:0:-1])
    parts = noisy([margin.encode(own["Margin"]) for own in answers[1:21]], draws, margin)
    assert figures.exact == {
        "mean": margin.decode_mean(parts["mean"], 16),
        "stddev": margin.decode_variance(parts["stddev"], 16),
    }


def test_each_part_of_the_question_and_the_key_change_the_draws():
    other_provider = PROVIDER.model_copy(update={"key": bytes([1]) * 32})
    questions = [
        (PROVIDER, "2026", AMOUNT, MEMBERS),
        (other_provider, "2026", AMOUNT, MEMBERS),
        (PROVIDER, "2027", AMOUNT, MEMBERS),
        (PROVIDER, "2026", Kpi(name="Other", range=(0, 10**9), decimals=0), MEMBERS),
        (PROVIDER, "2026", AMOUNT, [*MEMBERS[1:], "newcomer"]),
    ]
    assert len({each for question in questions for each in draw(*question).values()}) == 10


def test_averaging_periods_leaves_half_the_variance():
    averages = [
        fmean(draw(PROVIDER, str(year), AMOUNT, [str(roster)])["mean"] for year in range(16))
        for roster in range(40)
    ]
    assert 0.55 < stdev(averages) < 0.95  # 0.73 is expected, and 0.25 if no draw lasted


def test_the_noise_has_its_scale_and_the_standard_deviation_does_not_tell_the_means():
    released = [noisy(CODES, draw(PROVIDER, "2026", AMOUNT, [str(roster)])) for roster in range(400)]
    on_sum = [(25 * each["mean"] / 16 - sum(CODES)) / stdev(CODES) for each in released]
    on_squares = [24 * log(each["stddev"] / 16 / stdev(CODES) ** 2) for each in released]
    assert (stdev(on_sum), stdev(on_squares)) == pytest.approx((1.6, 12), rel=0.1)
    assert abs(correlation(on_sum, on_squares)) < 0.15

    variances = {noisy(CODES, {"mean": Fraction(z), "stddev": Fraction(1)})["stddev"] for z in range(-3, 4)}
    assert len(variances) == 1


def test_a_mean_stays_in_the_range():
    kpi = Kpi(name="Score", range=(0, 4), decimals=0)
    for codes, z, end in (([0] * 19 + [1], -3, 0), ([4] * 19 + [3], 3, 4)):
        assert noisy(codes, dict.fromkeys(("mean", "stddev"), Fraction(z)), kpi)["mean"] == 16 * end
