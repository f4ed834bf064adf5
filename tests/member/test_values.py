"""What a program hands to `prepare` and `submit`."""

import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from support import harness

from peerveil.errors import InputError
from peerveil.member.draft import make_draft

MARGIN, DAYS = harness.PROGRAMME["kpis"]
PROGRAMME = harness.programme(kpis=[MARGIN | {"id": "ebit"}, DAYS])


def answers(given):
    return make_draft(PROGRAMME, "2025-Q1", given, []).answers


@pytest.mark.parametrize(
    "given",
    [
        *({"Margin": value} for value in (0.35, " 0.35", Decimal("0.35"), Fraction(7, 20), np.float32(0.35))),
        {"Margin": Fraction(45, 100) - Fraction(1, 10**70)},
        {"Margin": Fraction(35, 100) + Fraction(1, 3 * 10**70)},
        {"ebit": np.float64(0.35)},
        {"margin ": np.array(0.35)},
        *(
            {"Margin": 0.4, "Days": blank}
            for blank in (None, "", np.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "D"))
        ),
        *(
            pd.Series({"Margin": 0.35, "Days": None}, dtype=kind)
            for kind in ("float32", "Float32", "float64", "double[pyarrow]", "object", "string")
        ),
        pd.DataFrame({"Margin": np.float32([0.35]), "Days": pd.array([None], "Int64")}, index=[7]),
    ],
)
def test_numbers_and_blanks_of_any_type(given):
    assert answers(given) == {"Margin": Decimal("0.4")}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        *(({"Days": value}, "Days is True or False") for value in (True, np.False_)),
        *(
            ({"Days": value}, "Days is not a plain number")
            for value in ("1,234", "1,5", "12 days", [1], 1j, pd.Timedelta(days=3), np.timedelta64(3, "D"))
        ),
        *(({"Days": value}, "outside the range") for value in (np.inf, np.int64(400), Fraction(10**5000))),
        ({"Margin": 1, "ebit": None}, "Margin is given twice"),
        (pd.Series([1, 2], index=["Days", "Days"]), "Days is given twice"),
        (pd.DataFrame([[1, 2]], columns=["Days", "Days"]), "Days is given twice"),
        (pd.Series([1, 2]), "does not ask for 0"),
        (pd.DataFrame({"Days": [1, 2]}), "has 2 rows"),
        (pd.DataFrame({"Days": []}), "has 0 rows"),
        (np.array([1, 2]), "cannot be read from this ndarray"),
    ],
)
def test_what_is_no_answer_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        answers(given)


def test_a_member_submits_a_series_or_a_row(platform):
    [member] = platform.enrol(Retail=1)
    platform.open()
    frame = pd.DataFrame({"Margin": [12.5], "Days": [np.int16(30)]})
    for given in (frame, frame.iloc[0]):
        member.submit(given)
        assert member.open_period().history[-1].answers == {"Margin": Decimal("12.5"), "Days": 30}


def test_pandas_is_not_imported():
    check = "import sys, peerveil.member.member; sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
