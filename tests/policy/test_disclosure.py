"""benchmarks/disclosure.py measures the product: its policy is the product's, and its reader is not weak."""

import random
from decimal import Decimal
from fractions import Fraction
from statistics import mean, variance

import numpy as np
import pytest
from simulation import cases, releases, sums
from simulation.populations import AMOUNTS, GENERATED
from simulation.reader import Problem, guessing, reading
from support import reference
from support.batches import fresh, programme_of, records_of
from support.three_parties import PlainEngine
from threadpoolctl import threadpool_limits

from peerveil.benchmarking.circuit import compute
from peerveil.benchmarking.draws import Draws, Subject
from peerveil.benchmarking.members.noise import add_noise
from peerveil.policy.rules import Policy, judge_sums
from peerveil.programme.kpi import Kpi

KEYS = [bytes(32)]
SIZES = 10, 12, 19, 20, 25, 26, 50, 77, 130, 260


def kpi_of(population):
    return Kpi(name=population.name, range=population.limits, decimals=0, better="higher")


def simulated(policy, population, answers, factors, draws):
    noise = {name: np.array([[float(sum(four))]]) for name, four in draws.items()}
    given = releases.Draws(np.array(factors, float)[:, None], noise)
    figures = policy(np.array([answers], float), population.limits, given)
    return {name: value.item() for name, value in figures.items() if not np.isnan(value)}


def assert_same(found, expected, rounded):
    assert found == (
        expected if rounded else pytest.approx({name: float(each) for name, each in expected.items()})
    )


@pytest.mark.parametrize("policy", [releases.protected, releases.exact])
def test_the_simulated_policy_equals_the_circuit_given_the_same_draws(policy):
    rng, kpis = np.random.default_rng(1), list(map(kpi_of, GENERATED))
    rosters = [[each.answers(rng, 1, n)[0].astype(int).tolist() for each in GENERATED] for n in SIZES]
    rosters[4][0][:2] = 10**12, 10**13  # beyond the fence, and dominant
    rosters[4][2] = [1] * 19 + [2, 3, 3, 4, 4, 5]  # ties
    rosters[4][3] = [0] * 21 + [1, 2, 3, 4]  # too little variety
    codes = [
        [fresh(map(kpi.encode, map(Decimal, column))) for kpi, column in zip(kpis, roster, strict=True)]
        for roster in rosters
    ]
    records = [[(record,) for record in roster] for roster in records_of(kpis, codes)]
    subjects = [Subject(f"group {n}", f"members {n}") for n in SIZES]
    results = compute(
        PlainEngine(), programme_of(kpis, policy.__name__), records, Draws(KEYS, "2026", subjects)
    )

    for subject, roster, result in zip(subjects, rosters, results, strict=True):
        for population, kpi, answers in zip(GENERATED, kpis, roster, strict=True):
            draws = reference.draws_of(KEYS, "2026", subject, kpi, len(answers))
            found = simulated(policy, population, answers, *draws)
            assert_same(found, result[kpi.name].exact, rounded=policy is releases.protected)


def test_the_simulated_totals_and_shares_equal_the_reference_given_the_same_draws():
    rng, kpi = np.random.default_rng(3), programme_of([{"name": "Council", "kind": "yes-no"}]).kpis[0]
    for answers in GENERATED[1].answers(rng, 40, 6):
        factor, *four = map(Fraction, rng.random(5) + np.eye(5)[0] / 2)
        z, terms, ticks = 1.75 * (float(sum(four)) - 2), [*map(int, answers)], int(rng.integers(26))
        total = np.nan if reference.is_dominated(terms) else reference.protected_sum(terms, 1, factor, four)
        found = sums.noisy_sum(answers[None], float(factor), z).item()
        assert found == pytest.approx(float(total), abs=0.25, nan_ok=True)
        shares = reference.shares(kpi, [{"Yes"}] * ticks + [{"No"}] * (25 - ticks), 25, Policy(), [four] * 2)
        assert sums.noisy_count(ticks, 25, z) == shares.shares["Yes"]


@pytest.mark.parametrize("population", GENERATED, ids=lambda each: each.name)
def test_the_simulated_noise_under_members_equals_the_providers(population):
    kpi, chance = kpi_of(population), random.Random(0)
    for answers in population.answers(np.random.default_rng(2), 30, 25).astype(int).tolist():
        codes = [answer - population.limits[0] for answer in answers]
        draws = {name: [Fraction(chance.random()) for _ in range(4)] for name in ("mean", "stddev")}
        centred = {name: Fraction(7, 4) * (sum(four) - 2) for name, four in draws.items()}
        parts = add_noise(kpi, 25, sum(codes), sum(code**2 for code in codes), centred)
        expected = {"mean": kpi.decode_mean(parts["mean"], 16), "stddev": Fraction(parts["stddev"], 16)}
        values = list(map(Fraction, answers))
        if judge_sums(mean(values), variance(values), 25, *map(Fraction, (*population.limits, 1))):
            expected = {}
        assert simulated(releases.protected_members, population, answers, [1, 1], draws) == expected


def test_the_reader_finds_what_exact_figures_give_away():
    with threadpool_limits(1):
        assert reading(cases.newcomer(cases.World(releases.exact, AMOUNTS, 2000))) > 0.85


def test_the_reader_comes_near_the_best_possible_and_finds_nothing_in_noise():
    """A lognormal secret, seen through a lognormal error of 0.3, can be hit in 27% of trials."""
    secret, error, noise = np.random.default_rng(0).lognormal(0, [[1], [0.3], [1]], (3, 8000))
    with threadpool_limits(1):
        assert 0.23 < reading(Problem(secret, [[secret * error]])) < 0.3
        assert reading(Problem(secret, [[noise]])) == pytest.approx(guessing(secret), abs=0.025)
