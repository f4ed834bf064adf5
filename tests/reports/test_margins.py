from decimal import Decimal
from fractions import Fraction
from itertools import chain
from statistics import fmean, median

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import margins, reference, sample_reports, sum_margins
from support.report_pages import Page
from support.sample_reports import PROTECTED, entry, figures, kpi

from peerveil.policy.figures import FIGURES


def stated(released, **settings):
    return sample_reports.stated(kpi(released=released, **settings))["Margin"]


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


def in_words(released, **settings):
    """The figures as Python states them, which the page must too."""
    found = {name: f"{each.value} ±{each.margin}" for name, each in stated(released, **settings).items()}
    text = Page(entry(kpi(released=released, **settings), protected=True)).text
    assert all(f"{FIGURES[name].title} {words} " in text for name, words in found.items()), (found, text)
    return found


def test_a_margin_covers_the_rounding_and_no_digit_is_finer_than_that():
    tied = dict.fromkeys(("median", "q3", "best_in_class", "highest_five"), 4)
    found = in_words(figures(tied | {"mean": "3.5625", "q1": 3, "lowest_five": 2}, 23), decimals=0)
    assert (found["median"], found["q3"], found["highest_five"]) == ("4 ±0.5", "4 ±0.5", "4.0 ±0.2")
    assert in_words(figures(PROTECTED | {"mean": "21.4375"}, 50_000), decimals=0)["mean"] == "21.4 ±0.05"


def test_the_page_states_a_figure_as_the_exports_do_however_wide_the_spread():
    wide = {"mean": "57.625", "q1": 5, "median": 50, "q3": 130, "highest_five": 290, "lowest_five": 0}
    assert in_words(figures(wide, 400), decimals=0)["mean"] == "57.6 ±0.8"


def test_the_noisier_of_two_figures_that_cross_is_moved_to_the_other():
    found = in_words(figures(PROTECTED | {"best_in_class": 28, "highest_five": 35, "lowest_five": 7}))
    shown = [found[name].split()[0] for name in ("best_in_class", "highest_five", "lowest_five", "p90")]
    assert shown == ["30", "40", "5", "40"]


@given(st.lists(st.integers(-99, 99), min_size=9, max_size=9), st.sampled_from(["higher", "lower"]))
def test_the_ends_stay_in_order_once_rounded(codes, better):
    values = dict(zip(reference.LEVELS, sorted(codes[:5]), strict=True))
    values |= dict(zip(("mean", "best_in_class", "highest_five", "lowest_five"), codes[5:], strict=True))
    shown = {name: each.value for name, each in stated(figures(values, 50), better=better).items()}
    assert (shown["lowest_five"], shown["highest_five"]) == (min(shown.values()), max(shown.values()))
    best = shown["best_in_class"]
    assert best >= shown["q3"] if better == "higher" else best <= shown["q1"]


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
