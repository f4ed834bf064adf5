from decimal import Decimal

import pytest
from support.sample_reports import FULL, entry, figures, kpi

from peerveil.policy.rules import Reason
from peerveil.reports.statistics import HEADER, statistics_rows


def row_of(released):
    (row,) = statistics_rows("7", entry(kpi(released=released)).release)
    return dict(zip(HEADER, row, strict=True))


def test_header():
    assert ",".join(HEADER) == "group,kpi,answers,mean,stddev,p10,q1,median,q3,p90,best_in_class,withheld"


def test_figures_keep_their_precision_and_the_variance_becomes_a_standard_deviation():
    expected = FULL | {"mean": Decimal("0." + "3" * 34), "stddev": 12}
    rest = {"group": "7", "kpi": "Margin", "answers": 60, "withheld": ""}
    assert row_of(figures(FULL | {"mean": "1/3"})) == expected | rest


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
