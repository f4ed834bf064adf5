import json
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from peerveil.spreadsheets.numbers import Expected, Unreadable, ask, plain_numbers, read_number, settle_mark

VECTORS = json.loads((Path(__file__).parents[1] / "vectors" / "numbers.json").read_text())


@pytest.mark.parametrize("case", VECTORS["cells"], ids=lambda case: ascii(case["text"][:20]))
def test_cell_vectors(case):
    try:
        outcome = read_number(
            case["text"], Expected(case.get("unit", ""), case.get("mark"), case.get("decimals"))
        )
    except Unreadable as refusal:
        outcome = refusal.kind
    assert outcome == (Decimal(case["value"]) if "value" in case else case.get("refusal"))


@pytest.mark.parametrize("case", VECTORS["sets"])
def test_set_vectors(case):
    assert settle_mark(case["texts"], case.get("unit", "")) == case["mark"]


@settings(max_examples=300)
@given(
    st.integers(-(10**12), 10**12),
    st.integers(0, 4),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.booleans(),
)
def test_a_formatted_number_is_read_right_or_refused_as_ambiguous(steps, decimals, marks, grouped):
    number = Decimal(steps).scaleb(-decimals)
    text = format(number, ",f" if grouped else "f").translate(str.maketrans(",.", marks))
    assert read_number(text, Expected(mark="point" if marks[1] == "." else "comma")) == number
    try:
        assert read_number(text, Expected()) == number
    except Unreadable as refusal:
        assert refusal.kind == "ambiguous"


@settings(max_examples=300)
@given(st.lists(st.text("0015.,-e '(%€", max_size=7)), st.sampled_from(["point", "comma"]))
def test_the_short_cut_agrees_with_the_long_way(texts, mark):
    slow = {}
    for text in texts:
        with suppress(Unreadable):
            slow[text] = read_number(text, Expected(mark=mark))
    assert plain_numbers(texts, mark).items() <= slow.items()


@settings(max_examples=2000)
@given(
    st.lists(st.sampled_from([*"0015.,-e '(%€\u00a0５", "000", "234", " k€", " m2"]), max_size=7).map(
        "".join
    ),
    st.sampled_from(["", "EUR", "%", "m2"]),
    st.sampled_from([None, "point", "comma"]),
)
def test_a_text_is_read_as_its_shape_is(text, unit, mark):
    whole = ask("numberIn", text, {"unit": unit, "mark": mark})
    try:
        number = read_number(text, Expected(unit, mark))
        assert number == (
            whole and Decimal(f"{'-' * whole['negative']}{whole['digits']}E{whole['exponent']}")
        )
    except Unreadable as refusal:
        assert whole == {"refusal": refusal.kind}
