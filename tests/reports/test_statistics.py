from decimal import Decimal

import pytest
from support.sample_reports import FULL, PROTECTED, choice, entry, figures, kpi

from peerveil.policy.rules import Reason
from peerveil.provider.exports import SHARE_HEADER, figure_rows, share_rows
from peerveil.reports.statistics import HEADER, statistics_rows
from peerveil.spreadsheets.writing import csv_bytes


def row_of(released, **settings):
    made = entry(kpi(released=released), groups=["7"], **settings)
    (row,) = statistics_rows(made.release, made.programme)
    return dict(zip(HEADER, row, strict=True))


def test_new_columns_follow_those_of_the_first_version():
    first = "group,kpi,answers,mean,stddev,p10,q1,median,q3,p90,best_in_class,withheld"
    assert ",".join(HEADER).startswith(f"{first},highest_five,lowest_five,protection,mean_margin,")


def test_sums_come_last_with_their_margins_or_their_reason():
    assert HEADER[-4:] == ("pooled", "total", "pooled_margin", "total_margin")
    row = row_of(figures(PROTECTED | {"pooled": "23.4375"}, total=Reason.SUM_DOMINANCE), protected=True)
    assert [row[name] for name in HEADER[-4:]] == [23, None, 2, None]
    assert row["withheld"] == "total: dominance in the sum"
    assert row_of(figures(FULL | {"total": "1260.5"}))["total"] == Decimal("1260.5")


def test_choices_go_to_the_shares_and_never_read_as_none_or_all():
    made = entry(
        kpi(),
        choice("Fuel", None, {"Gas": 2, "Oil": 3, "Coal": 49_997, "Wood": 49_998}, 50_000, multiple=True),
        choice("Council", None, {"Yes": 10, "No": 20}, 30),
        choice("Thin", None, {"Yes": 0, "No": 0}, 12),
    )
    release = made.release
    assert [row[1] for row in figure_rows([release], made.programme)] == ["Margin"]
    assert csv_bytes(SHARE_HEADER, share_rows([release])).decode().splitlines() == [
        "group,kpi,choice,answers,percent,note",
        "Mills,Fuel,Gas,50000,,few",
        "Mills,Fuel,Oil,50000,0.01,",
        "Mills,Fuel,Coal,50000,99.99,",
        "Mills,Fuel,Wood,50000,,nearly all",
        "Mills,Council,Yes,30,33.3,",
        "Mills,Council,No,30,66.7,",
        "Mills,Thin,,12,,withheld: too few answers",
    ]


def test_protected_figures_have_margins_and_no_noisy_digits():
    row = row_of(figures(PROTECTED | {"mean": "21.4375", "stddev": 150}), protected=True)
    assert row["protection"] == "slightly blurred, extremes limited"
    shown = [f"{row[name]} {row[f'{name}_margin']}" for name in ("mean", "stddev", "median", "highest_five")]
    assert shown == ["21.4 0.9", "12 2", "20 1", "50 7"]


def test_a_mean_from_sums_is_blurred_and_has_no_margin_without_a_standard_deviation():
    row = row_of(figures({"mean": "21.4375"}, 12), protected=True)
    assert (row["protection"], row["mean"], row["mean_margin"]) == (
        "slightly blurred",
        Decimal("21.44"),
        None,
    )


def test_figures_have_fifteen_digits_and_the_variance_becomes_a_standard_deviation():
    expected = FULL | {"mean": Decimal("0." + "3" * 15), "stddev": 12}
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
