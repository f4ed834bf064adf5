from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from peerveil.errors import InputError
from peerveil.programme.quantity import NONE, Quantity, fold
from peerveil.spreadsheets.choices import read_choice


def choice(*choices, multiple=False):
    return Quantity.model_validate({"name": "Q", "kind": "choice", "choices": choices, "multiple": multiple})


YES_NO = Quantity.model_validate({"name": "Q", "kind": "yes-no"})
FUELS = choice("Gas", "Oil, light", "Wood and peat", "Heat/steam", multiple=True)
DIGITS = choice("0", "1", "2", multiple=True)
SIZES = choice("01", "2.5", "1,000", "10%", "1–5")
PARTLY = choice("Partly", "No", "Yes", "Not applicable")


@pytest.mark.parametrize(
    ("quantity", "texts", "words"),
    [
        (
            YES_NO,
            ["yes", " Ja", "Y", "TRUE", "x", "1", "1.0", "1,00", "oui", "WAHR", "Sí", "✔️", "Yes."],
            "Yes",
        ),
        (YES_NO, ["NO", "nein", "n", "False", "0", "0.0", "non", "FALSCH", "NÃO", "☐", "HAYIR"], "No"),
        (YES_NO, ["", " ", "-", "n/a", "k. A."], None),
        (PARTLY, ["ja", "TRUE"], "Yes"),
        (PARTLY, ["not  APPLICABLE"], "Not applicable"),
        (PARTLY, [""], None),
        (SIZES, ["01", "1", "1.0"], "01"),
        (SIZES, ["2,5", "2.50"], "2.5"),
        (SIZES, ["1000", "1,000"], "1,000"),
        (SIZES, ["10 %", "10.0%"], "10%"),
        (SIZES, ["1-5", "1 – 5"], "1–5"),
        (
            FUELS,
            ["oil,light;GAS;", "Gas, Oil, light", "Gas\nOil, light", "Gas and oil, light"],
            "Gas; Oil, light",
        ),
        (FUELS, ["Wood and peat | Heat / steam", "Heat/steam, Wood and peat,"], "Wood and peat; Heat/steam"),
        (FUELS, ["none of these", "None", "keine"], NONE),
        (FUELS, ["", "n/a"], None),
        (DIGITS, ["1,0", "0; 1.0"], "0; 1"),
        (choice("None", "-", multiple=True), ["none"], "None"),
    ],
)
def test_what_is_understood(quantity, texts, words):
    values = [read_choice(quantity, text) for text in texts]
    assert [None if value is None else quantity.in_words(value) for value in values] == [words] * len(texts)


@pytest.mark.parametrize(
    ("quantity", "texts"),
    [
        (YES_NO, ["maybe", "2", "-1", "0.5", "Yes; No", "✗", "#N/A", "1%"]),
        (PARTLY, ["1", "n/a", NONE, "Yes; No"]),
        (SIZES, ["3", "10", "yes", "1.000"]),
        (FUELS, ["Oil", "Gas; Coal", f"Gas; {NONE}", ";", ",", "1", "yes", "Gas," * 10_000]),
        (choice("A", "B", "C", "A, B", multiple=True), ["A, B, C"]),
    ],
)
def test_what_is_refused_with_the_options(quantity, texts):
    for text in texts:
        with pytest.raises(InputError, match=f"^Q: .* is not among the options.*{quantity.options[-1]}"):
            read_choice(quantity, text)


LABELS = st.sampled_from(["1", "1.0", "n/a", "-", "–", "ı", "i", "None", "a", "a, b", "b", "No", "x", "；"])


@given(st.lists(LABELS, min_size=2, unique_by=fold), st.booleans(), st.data())
def test_any_value_is_read_back_from_its_words(labels, multiple, data):
    quantity = choice(*labels, multiple=multiple)
    values = range(quantity.span + 1) if multiple else [1 << bit for bit in range(len(labels))]
    value = Decimal(data.draw(st.sampled_from(values)))
    assert read_choice(quantity, quantity.in_words(value)) == value
