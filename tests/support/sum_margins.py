"""How often a protected total or pooled ratio lies within its stated margin of the true one."""

import csv
import re
from collections import defaultdict
from decimal import Decimal
from fractions import Fraction

import numpy as np

from support import margins, reference, sample_reports

_NUMBER = re.compile(r"-?[0-9.]+")
_AMOUNT = {"range": (-(10**12), 10**12), "decimals": 0}
_RATIO = {"formula": "100 * a / b", "range": (-(10**9), 10**9), "decimals": 2, "pooled": True}
TOTAL, POOLED = sample_reports.entry(
    sample_reports.kpi("Sum", total=True, **_AMOUNT),
    sample_reports.kpi("Ratio", **_RATIO),
    questions=[{"name": name} | _AMOUNT for name in "ab"],
).programme.kpis


def _sized(spread, ratios):
    def shape(rng, n):
        sizes = rng.lognormal(13, spread, n)
        return np.column_stack([sizes * ratios(rng, n), sizes])

    return shape


SHAPES = {
    "like sizes, cost shares": _sized(0.4, lambda rng, n: rng.normal(0.3, 0.06, n)),
    "mixed sizes, cost shares": _sized(1, lambda rng, n: rng.normal(0.3, 0.06, n)),
    "mixed sizes, margins": _sized(1, lambda rng, n: 0.05 + 0.05 * rng.standard_t(3, n)),
    "very mixed sizes, amounts a head": _sized(1.6, lambda rng, n: rng.lognormal(0, 0.6, n)),
}
"""Each draws rows of a numerator and a denominator. The numerators also make the total."""
TABLES = {
    "bcb_ifdata_resumo_2019-06.csv": (
        ("Lucro Líquido", "Patrimônio Líquido"),
        ("Carteira de Crédito Classificada", "Ativo Total"),
    ),
    "seattle_building_energy_2016.csv": (
        ("SiteEnergyUse(kBtu)", "PropertyGFATotal"),
        ("Electricity(kBtu)", "SiteEnergyUse(kBtu)"),
    ),
    "tarragona.csv": (("NET.PROFIT", "SALES"), ("LABOR.COSTS", "SALES")),
}


def real_shape(path, alike):
    """Draws a ratio of the table, and then rows. Those that are `alike` come from one fifth by size."""
    delimiter, thousands = (";", ".") if path.name.startswith("bcb") else (",", ",")
    with path.open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file, delimiter=delimiter))
    tables = []
    for names in TABLES[path.name]:
        cells = ([(row[name] or "").replace(thousands, "").strip() for name in names] for row in rows)
        pairs = np.array([[*map(float, pair)] for pair in cells if all(map(_NUMBER.fullmatch, pair))])
        pairs = pairs[pairs[:, 1] >= 1]
        tables += np.array_split(pairs[np.argsort(pairs[:, 1])], 5 if alike else 1)

    def shape(rng, n):
        table = tables[rng.integers(len(tables))]
        return rng.choice(table, min(n, len(table)), replace=False)

    return shape


def released(rng, rows):
    """The figures of `TOTAL` and `POOLED` by the plain reference, with fresh draws."""
    above, below = rows.T.tolist()
    terms = {"total": above, "numerator": [100 * each for each in above], "denominator": below}
    draws = {role: (margins.factor(rng), margins.draws(rng)) for role in terms}
    ratios = [Decimal(f"{float(Fraction(100 * a, b)):.2f}") for a, b in zip(above, below, strict=True)]
    return [
        reference.with_sums(margins.protected_as(kpi, rng, answers), kpi, terms, draws)
        for kpi, answers in ((TOTAL, above), (POOLED, ratios))
    ]


def errors(shape, trials, seed=0):
    """By figure, the true value, the error and the margin of each that is released. `trials` is by n."""
    rng, found = np.random.default_rng(seed), defaultdict(list)
    for n, count in trials.items():
        for _ in range(count):
            rows = np.round(shape(rng, n)).astype(int)
            above, below = rows.sum(axis=0)
            kpis = (
                sample_reports.kpi(kpi.name, released=each, decimals=kpi.decimals)
                for kpi, each in zip((TOTAL, POOLED), released(rng, rows), strict=True)
            )
            sums, ratios = sample_reports.stated(*kpis).values()
            truths = {"total": above, "mean": above / len(rows)} if "total" in sums else {}
            truths |= {"pooled": 100 * above / below} if "pooled" in ratios else {}
            for name, true in truths.items():
                value, margin, _ = (ratios if name == "pooled" else sums)[name]
                found[name].append((true, abs(float(value) - true), float(margin or 0)))
    return {name: np.array(each).T for name, each in found.items()}
