from decimal import Decimal

import pytest
from support.sample_reports import FULL, PROTECTED, entry, figures, kpi

from peerveil.policy.rules import Reason
from peerveil.reports.statistics import HEADER, statistics_rows


def row_of(released, **settings):
    (row,) = statistics_rows("7", entry(kpi(released=released), **settings).release)
    return dict(zip(HEADER, row, strict=True))


def test_new_columns_follow_those_of_the_first_version():
    first = "group,kpi,answers,mean,stddev,p10,q1,median,q3,p90,best_in_class,withheld"
    assert ",".join(HEADER).startswith(f"{first},highest_five,lowest_five,protection,mean_margin,")


def test_protected_figures_have_margins_and_no_noisy_digits():
    row = row_of(figures(PROTECTED | {"mean": "21.4375", "stddev": 150}), protected=True)
    assert row["protection"] == "slightly blurred, extremes limited"
    shown = [f"{row[name]} {row[f'{name}_margin']}" for name in ("mean", "stddev", "median", "highest_five")]
    assert shown == ["21.4 0.9", "12 2", "20 1", "50 7"]


def test_a_mean_from_sums_is_blurred_and_has_no_margin_without_a_standard_deviation():
    row = row_of(figures({"mean": "21.4375"}, 12), protected=True)
    assert (row["protection"], row["mean"], row["mean_margin"]) == ("slightly blurred", 21.4375, None)


def test_figures_keep_their_precision_and_the_variance_becomes_a_standard_deviation():
    expected = FULL | {"mean": Decimal("0." + "3" * 34), "stddev": 12}
    rest = {"group": "7", "kpi": "Margin", "answers": 60, "withheld": "", "protection": "exact"}
    assert row_of(figures(FULL | {"mean": "1/3"})) == dict.fromkeys(HEADER) | expected | rest


@pytest.mark.parametrize(
    ("released", "withheld"),
    [
        (figures({}, None), "all: too few answers"),
        (figures({}, reason=Reason.TOO_LITTLE_CHANGE), "all: too little change"),
        (figures(best_in_class=Reason.NO_DIRECTION), ""),
        (
            figures({"q1": 1, "median": 2, "q3": 3}, 12, mean=Reason.DOMINANCE),
            "mean: dominance; stddev, p10, p90, best_in_class: too few answers",
        ),
    ],
)
def test_withheld_figures_are_blank_with_a_reason(released, withheld):
    row = row_of(released)
    assert row["withheld"] == withheld
    assert {name for name in FULL if row[name] is None} == set(released.withheld)
