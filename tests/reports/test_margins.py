from decimal import Decimal
from fractions import Fraction
from itertools import chain
from statistics import fmean, median

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import margins, reference, sum_margins
from support.sample_reports import PROTECTED, entry, figures, kpi

from peerveil.reports.margins import Stated, stated_figures


def stated(released):
    return stated_figures(entry(kpi(released=released), protected=True).release)["Margin"]


def test_a_figure_is_within_its_margin_about_two_times_in_three():
    found = {name: margins.hits(shape, {12: 20, 25: 25, 60: 15}) for name, shape in margins.SHAPES.items()}
    for shape, hits in found.items():
        assert fmean(chain(*hits.values())) > 0.55, shape
    varied = [found[shape] for shape in ("amounts", "bell", "heavy-tailed ratios")]
    for figure in reference.PROTECTED:
        assert 0.55 < fmean(chain(*(hits[figure] for hits in varied))) < 0.85, figure


@pytest.mark.slow
def test_margins_on_real_tables(real_data):
    """With -s it prints the table of docs/release-policy.md."""
    shapes = margins.SHAPES | {name: margins.real_shape(real_data / name) for name in margins.TABLES}
    for name, shape in shapes.items():
        hits = margins.hits(shape, {12: 200, 25: 200, 60: 100, 200: 50}, seed=2)
        print(name, *(f"{figure} {fmean(hits[figure]):.0%}" for figure in reference.PROTECTED), sep=" | ")
        assert fmean(chain(*hits.values())) > 0.55


def test_a_sum_is_within_its_margin_about_two_times_in_three():
    found = [sum_margins.errors(shape, {12: 12, 25: 12, 60: 6}) for shape in sum_margins.SHAPES.values()]
    for figure in ("pooled", "total", "mean"):
        within = [error <= margin for each in found for _, error, margin in each[figure].T]
        assert 0.55 < fmean(within) < 0.85, figure


@pytest.mark.slow
def test_margins_of_sums_on_real_tables(real_data):
    """With -s it prints the share within the margin, and the median margin as a share of the true figure."""
    shapes = sum_margins.SHAPES | {
        f"{name}, {'like' if alike else 'all'} sizes": sum_margins.real_shape(real_data / name, alike)
        for name in sum_margins.TABLES
        for alike in (True, False)
    }
    for name, shape in shapes.items():
        found = {
            n: sum_margins.errors(shape, {n: count}, n) for n, count in {12: 150, 25: 150, 200: 60}.items()
        }
        cells = []
        for figure in ("pooled", "total", "mean"):
            within = fmean(error <= margin for each in found.values() for _, error, margin in each[figure].T)
            widths = (
                median(margin / abs(true) for true, _, margin in each[figure].T) for each in found.values()
            )
            cells.append(f"{figure} {within:.0%}, ±{'/'.join(f'{width:.0%}' for width in widths)}")
            assert within > 0.45
        print(name, *cells, sep=" | ")


def test_a_mean_that_comes_from_a_total_has_the_totals_margin():
    found = stated(figures(PROTECTED | {"total": 2100}, 100))
    assert (found["total"].margin, found["mean"].margin) == (50, Decimal("0.5"))
    of_sums = stated(figures({"mean": 21, "stddev": 625, "total": 420}, 20))
    assert (of_sums["total"].margin, of_sums["mean"].margin) == (40, 2)


def test_digits_below_the_margin_are_dropped():
    amounts = {name: value * Fraction("1234.56") for name, value in PROTECTED.items()}
    found = stated(figures(amounts | {"stddev": 15_000**2}, 25))
    assert [str(found[name].value) for name in ("median", "mean")] == ["25000", "26000"]
    assert (found["median"].margin, found["mean"].margin) == (1000, 3000)


def test_a_margin_that_the_rounding_hides_is_not_shown():
    figure = Stated(Decimal("7.25"), Decimal("0.02"), 2)
    assert figure.shown(3)[:2] == (Decimal("7.25"), Decimal("0.02"))
    assert figure.shown(1)[:2] == (Decimal("7.3"), None)


@given(st.lists(st.integers(-20, 20) | st.integers(-3000, 3000), min_size=5, max_size=5), st.integers(0, 3))
def test_rounding_keeps_the_quantiles_in_order(codes, decimals):
    values = dict(
        zip(reference.LEVELS, (Fraction(code, 10**decimals) for code in sorted(codes)), strict=True)
    )
    shown = [figure.value for figure in stated(figures(values, 50)).values()]
    assert shown == sorted(shown)


def test_a_coarse_median_is_not_rounded_past_a_quartile():
    found = stated(figures({"q1": 14, "median": 14, "q3": 200}, 12))
    assert (found["q1"].value, found["median"].value, found["median"].margin) == (14, 14, 20)
