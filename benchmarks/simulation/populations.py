"""Where the answers come from, in steps of the KPI."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from peerveil.spreadsheets.reader import ReadOptions, read_table

WIDE = 0, 10**13
SIGNED = -(10**6), 10**6


class Population(NamedTuple):
    name: str
    limits: tuple[int, int]
    sample: Callable[[np.random.Generator, tuple[int, int]], np.ndarray]

    def answers(self, rng, trials, n):
        return np.clip(np.round(self.sample(rng, (trials, n))), *self.limits)


AMOUNTS = Population("Amounts", WIDE, lambda rng, shape: rng.lognormal(13, 1, shape))
LEVELS = Population("Amounts that differ little", WIDE, lambda rng, shape: rng.lognormal(13, 0.3, shape))
GENERATED = [
    AMOUNTS,
    Population("Heavy-tailed ratios", SIGNED, lambda rng, shape: 100 + 80 * rng.standard_t(3, shape)),
    Population(
        "Scale of 1 to 5", (1, 5), lambda rng, shape: 1 + rng.choice(5, shape, p=[0.1, 0.2, 0.3, 0.25, 0.15])
    ),
    Population("60% zeros", WIDE, lambda rng, shape: AMOUNTS.sample(rng, shape) * (rng.random(shape) > 0.6)),
]
_TABLES = [
    ("UK pay gaps", "uk_gender_pay_gap_2021.csv", ("DiffMeanHourlyPercent",), 10, SIGNED),
    ("S&P 500 market values", "sp500_financials.csv", ("Market Cap",), 0.001, WIDE),
    ("Seattle energy use", "seattle_building_energy_2016.csv", ("SiteEnergyUse(kBtu)",), 1, WIDE),
    ("Brazilian banks' assets", "bcb_ifdata_resumo_2019-06.csv", ("Código", "Ativo Total"), 1, WIDE),
    ("Australian company incomes", "ato_corporate_tax_2023-24.xlsx", ("Total income $",), 0.001, WIDE),
    ("Tarragona sales", "tarragona.csv", ("SALES",), 1, WIDE),
]
"""The last column has the answers. One before it identifies the rows, where notes follow them."""


def real(folder):
    for name, file, columns, steps, limits in _TABLES:
        if not (folder / file).exists():
            print(f"Skipped {name}: there is no {folder / file}. Set PEERVEIL_DATA.")
            continue
        numbers = read_table(folder / file, ReadOptions(blank=["NI"]), columns).numbers(columns[-1])
        yield Population(
            name, limits, _rows_of(steps * np.array([float(x) for x in numbers if x is not None]))
        )


def _rows_of(values):
    """No company comes twice in a roster."""

    def sample(rng, shape):
        trials, n = shape
        each = len(values) // n
        shuffled = rng.permuted(np.tile(values, (-(-trials // each), 1)), axis=1)
        return shuffled[:, : each * n].reshape(-1, n)[:trials]

    return sample
