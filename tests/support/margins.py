"""How often a protected figure lies within its stated margin of the textbook one."""

import csv
from collections import defaultdict
from decimal import Decimal
from fractions import Fraction

import numpy as np

from peerveil.policy.rules import Policy
from peerveil.programme.kpi import Kpi
from support import reference, sample_reports

KPI = Kpi(name="KPI", range=(-(10**13), 10**13), decimals=2, better="higher")
SHAPES = {
    "amounts": lambda rng, n: rng.lognormal(10, 1, n),
    "bell": lambda rng, n: rng.normal(50, 10, n),
    "heavy-tailed ratios": lambda rng, n: 8 + 5 * rng.standard_t(2, n),
    "1 to 5": lambda rng, n: rng.choice([1, 2, 3, 4, 5], n, p=[0.08, 0.17, 0.3, 0.3, 0.15]),
    "many zeros": lambda rng, n: rng.lognormal(10, 1, n) * (rng.random(n) < 0.45),
}
TABLES = {
    "uk_gender_pay_gap_2021.csv": ("DiffMeanHourlyPercent", "DiffMeanBonusPercent", "FemaleTopQuartile"),
    "sp500_financials.csv": ("Price/Earnings", "Market Cap", "EBITDA", "Earnings/Share"),
    "tarragona.csv": None,
}


def real_shape(path):
    """Draws a column of the table, and then answers from it."""
    with path.open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    columns = [[float(row[name]) for row in rows if row[name]] for name in TABLES[path.name] or rows[0]]
    columns = list(map(np.array, columns))
    return lambda rng, n: rng.choice(columns[rng.integers(len(columns))], n, replace=False)


def textbook(answers):
    x = np.sort(answers)
    return {name: np.quantile(x, float(level)) for name, level in reference.LEVELS.items()} | {
        "mean": x.mean(),
        "stddev": x.std(ddof=1),
        "best_in_class": x[-(len(x) // 4) :].mean(),
        "highest_five": x[-5:].mean(),
        "lowest_five": x[:5].mean(),
    }


def draws(rng):
    return [Fraction(draw, 2**20) for draw in rng.integers(2**20, size=4).tolist()]


def factor(rng):
    return Fraction(int(rng.integers(160, 353)), 256)


def protected_as(kpi, rng, answers):
    """By the plain reference, with fresh draws."""
    drawn = {name: draws(rng) for name in reference.PROTECTED}
    return reference.protected(kpi, answers, Policy(), [factor(rng), factor(rng)], drawn)


def decimals_of(answers):
    return KPI.decimals if any(answers % 1) else 0


def protected(rng, answers):
    kpi = Kpi(**KPI.model_dump() | {"decimals": decimals_of(answers)})
    return protected_as(kpi, rng, [Decimal(f"{each:.2f}") for each in answers])


def hits(shape, trials, release=protected, seed=0):
    """By figure, whether each, as stated, was within its margin. `trials` has their number for each n."""
    rng = np.random.default_rng(seed)
    samples = [np.round(shape(rng, n), 2) for n, count in trials.items() for _ in range(count)]
    kpis = [
        sample_reports.kpi(str(at), released=release(rng, each), decimals=decimals_of(each))
        for at, each in enumerate(samples)
    ]
    stated = sample_reports.stated(*kpis)
    found = defaultdict(list)
    for answers, figures in zip(samples, stated.values(), strict=True):
        true = textbook(answers)
        for name, (value, margin, _) in figures.items():
            found[name].append(abs(float(value) - true[name]) <= float(margin or 0) + 1e-9)
    return found
