import json
import operator
import re
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import harness

from peerveil.errors import InputError, ProtocolError
from peerveil.programme import record
from peerveil.programme.formula import parse
from peerveil.programme.lineage import describe_edits
from peerveil.programme.programme import Programme, parse_programme, programme_toml
from peerveil.programme.working import formulas_in_words, work_out

TEXT = """
name = "Survey"
calendar = {every = "year", first = "2025"}

[[questions]]
name = "Revenue"
section = "Income"
unit = "EUR"
range = [0, 1_000_000_000_000]
decimals = 0
required = true

[[questions]]
id = "costs"
name = "Total costs"
range = [0, 1e12]
decimals = 2

[[kpis]]
id = "margin"
name = "Operating margin"
formula = "100 * (revenue - costs) / revenue"
range = [-100, 100]
decimals = 1
pooled = true

[[kpis]]
name = "Revenue"
formula = "revenue"
range = [0, 1e12]
decimals = 0
total = true

[[kpis]]
name = "Gain"
formula = "margin - previous(margin)"
range = [-50, 50]
decimals = 3

[[kpis]]
name = "Council"
kind = "yes-no"

[[kpis]]
name = "Owner"
kind = "choice"
choices = ["Public", "Private"]

[[checks]]
rule = "margin < 50 or council = 1"
message = "Really?"
level = "warning"
"""
PROGRAMME = parse_programme(TEXT)
MARGIN = "100 * (revenue - costs) / revenue"


def edited(before, after):
    assert before in TEXT
    return parse_programme(TEXT.replace(before, after, 1))


def entered(revenue=None, costs=None, council=None):
    entries = {"Revenue": revenue, "Total costs": costs, "Council": council}
    return {name: Decimal(value) for name, value in entries.items() if value is not None}


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        (
            "- costs)",
            "- Cost)",
            "kpis[1].formula: 'Cost' at character 18 is not the id of a question or KPI; 'costs' is",
        ),
        ("- costs)", "- gain)", "makes a cycle, in which"),
        ("margin - prev", "gain - prev", "kpis[3].formula: 'gain' at character 1 makes a cycle"),
        ("previous(margin)", "previous(nothing)", "kpis[3].formula: 'nothing' at character 19 is not"),
        ("- costs)", "- owner)", "'owner' at character 18 is a choice"),
        ("- costs)", "- costs", "kpis[1].formula: at character 33 it ends, where the bracket that closes"),
        ("100 *", "100 ^", "at character 5 there is '^', where an operator is needed"),
        ("100 *", "1,5 *", "at character 2 there is ','"),
        ("100 *", "__import__('os') *", "'__import__' at character 1 is no function"),
        ("100 *", "min(1) *", "'min' at character 1 takes two values or more"),
        ("100 *", "1" * 31 + " *", "has more than 30 digits"),
        (MARGIN, "revenue > costs", "only checks compare"),
        (MARGIN, "", "at character 1 it ends"),
        (MARGIN, "revenue / (costs - costs)", "kpis[1].formula: it always divides by zero"),
        (MARGIN, "min(costs, 0) / revenue", "the numerator 'min(costs, 0)' is always zero"),
        ("margin < 50", "0 < " + " * ".join(["(margin * margin)"] * 40), "checks[1].rule: with the KPIs"),
        (MARGIN, "1 / 3", "the same number for every member"),
        (
            MARGIN,
            "101 + costs / revenue",
            "kpis[1].formula: no result can fit the range of 'Operating margin'",
        ),
        (MARGIN, "costs / revenue - 1", "kpis[1].formula: pooled needs a formula that ends in a division"),
        (MARGIN, "costs / revenue / revenue", "cannot add up the numerator 'costs / revenue'"),
        (MARGIN, "costs * costs / revenue", "range of the numerator 'costs * costs' cannot fit the 64 bits"),
        (MARGIN, "(" * 65 + "costs" + ")" * 65, "too deep"),
        (MARGIN, "+".join(["costs"] * 66), "too deep"),
        (MARGIN, "-" * 9000, "too long"),
        (MARGIN, "1 + " * 10**6, "too long"),
        (f'"{MARGIN}"', '["id", "a + b"]', "kpis[1].formula: it must be text"),
        ("margin < 50 or council = 1", "margin", "checks[1].rule: a rule must compare"),
        ("margin < 50", "0 < margin < 50", "checks[1].rule: '<' at character 12 takes numbers"),
        ("margin < 50", "margin", "'or' at character 8 takes a comparison on each side"),
        ("council = 1", "counsel = 1", "checks[1].rule: 'counsel' at character 16 is not"),
        ("margin < 50 or council = 1", "previous(costs) > 0", "names no entry of this period"),
        ('name = "Survey"', 'name = "S"\nprotocol = "members"', "kpis[1].pooled: there is none under"),
        ("total = true", "required = true", "put required on the questions"),
        ('formula = "revenue"\n', "", "questions: the name 'Revenue' is used twice"),
        ('"yes-no"', '"yes-no"\ntotal = true', "kpis[4]: 'Council' is no number"),
        ('"yes-no"', '"yes-no"\nunit = "%"', "kpis[4]: 'Council' is no number"),
        ('kind = "choice"\n', "", 'kpis[5]: choices and multiple need kind = "choice"'),
        ('"Public", "Private"', '"Public"', "at least two choices"),
        ('"Private"', '" PUBLIC"', "must differ"),
        ('"Private"]', '"a; b"]\nmultiple = true', "cannot hold a semicolon"),
        ("required = true", "cuts = []", "no such key. questions[1] is 'Revenue'. Move cuts above"),
        ("required = true", "total = true", "Only a KPI takes total."),
        ("required = true", "requierd = true", "Is it required?"),
        ("[[checks]]", "[[check]]", "check: there is no such key. Is it checks?"),
        ("- costs)", "- Total costs)", "without its spaces, or use its id. kpis[1] is 'Operating margin'."),
        ('["Public", "Private"]', '"Public"', "kpis[5].choices: it must be a list in square brackets"),
        ("required = true", 'better = "higher"', "questions[1].better"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_refused_with_its_key_and_place(before, after, message):
    with pytest.raises(InputError, match=re.escape(message)):
        edited(before, after)


def test_formulas_that_build_on_each_other_cannot_grow_without_end():
    def chain(step, length):
        shape = {"range": [0, 999], "decimals": 0}
        kpis = [{"name": f"k{at + 1}", "formula": step.format(f"k{at}"), **shape} for at in range(length)]
        return harness.programme(questions=[{"name": "k0", **shape}], kpis=kpis[::-1])

    with pytest.raises(ValueError, match="more than 300 numbers and ids"):
        chain("{0} * {0}", 60)
    assert work_out(chain("{}", 1000), {"k0": Decimal(7)}).answers["k1000"] == 7


def test_the_tree_is_signed_and_the_spelling_is_not():
    assert json.loads(PROGRAMME.to_json())["kpis"][1]["formula"] == ["id", "revenue"]
    assert edited(MARGIN, "(100.0*(Revenue \u2212 COSTS))/revenue").digest == PROGRAMME.digest
    assert edited("100 *", "10 *").digest != PROGRAMME.digest
    for again in (Programme.from_json(PROGRAMME.to_json()), parse_programme(programme_toml(PROGRAMME))):
        assert (again, again.digest) == (PROGRAMME, PROGRAMME.digest)


@pytest.mark.parametrize("tree", [["id", "revenue + costs"], ["eval", ["id", "costs"]], ["+"], [], 7, [[]]])
def test_a_signed_tree_is_one_that_text_gives(tree):
    content = json.loads(PROGRAMME.to_json())
    content["kpis"][1]["formula"] = tree
    with pytest.raises(ProtocolError, match="formula"):
        Programme.from_json(json.dumps(content))


@pytest.mark.parametrize("name", ["\u0130şçi", "राजस्व", "Maße", "yield"])
def test_an_id_in_any_script_is_read_back(name):
    shape = {"range": [0, 9], "decimals": 0}
    kpis = [{"name": "k", "formula": f"{name}\u00d7.{'9' * 30}", **shape}]
    programme = harness.programme(questions=[{"name": name, **shape}], kpis=kpis)
    assert Programme.from_json(programme.to_json()) == parse_programme(programme_toml(programme)) == programme
    assert work_out(programme, {name: Decimal(3)}).answers == {"k": 3}


@pytest.mark.parametrize(("then", "steps"), [("1.9", [1, 2]), ("1000000000001", None)])
def test_an_entry_of_the_period_before_takes_the_range_and_decimals_of_now(then, steps):
    programme = edited(MARGIN, "(revenue - previous(revenue)) / previous(revenue)")
    outcome = work_out(programme, entered(3), entered(then))
    assert outcome.summed.get("Operating margin") == steps


def test_entries_give_answers_sides_and_words():
    outcome = work_out(PROGRAMME, entered(3000, "1999.99"), {}, {"Operating margin": Decimal(30)})
    assert outcome.answers == {"Operating margin": Decimal("33.3"), "Revenue": 3000, "Gain": Decimal("3.334")}
    assert outcome.summed == {"Operating margin": [100001, 3000], "Revenue": [3000]}
    assert (
        formulas_in_words(PROGRAMME)["Gain"]
        == "Operating margin \u2212 Operating margin in the period before"
    )
    assert PROGRAMME.kpis[2].section == "Income"


@pytest.mark.parametrize(
    ("entries", "reason"),
    [
        (entered(5), "Total costs is blank"),
        (entered(0, 5), "it would divide by zero"),
        (entered(10, 35), "-250.0 is outside the range -100 to 100"),
    ],
)
def test_a_blank_kpi_has_its_reason(entries, reason):
    outcome = work_out(PROGRAMME, entries)
    assert outcome.blanks == {"Operating margin": reason, "Gain": "Operating margin is blank"}
    assert outcome.summed.keys() == outcome.answers.keys() == {"Revenue"}


@pytest.mark.parametrize(
    ("entries", "findings"),
    [
        (entered(10, 1, 0), [("warning", "Really?", ["Revenue", "Total costs", "Council"])]),
        (entered(10, 1, 1), []),
        (entered(10, 1), []),
        (entered(costs=1, council=0), [("error", "An entry is required.", ["Revenue"])]),
        ({}, []),
    ],
)
def test_a_check_fails_only_where_no_blank_could_save_it(entries, findings):
    assert work_out(PROGRAMME, entries).findings == findings


def test_raw_entries_are_in_the_own_copy_alone():
    def packed(entries):
        outcome = work_out(PROGRAMME, entries)
        return record.pack(PROGRAMME.kpis, outcome.answers, (), outcome.summed)

    entries = entered(10, "77.77", 1)
    assert packed(entries) == packed(entered(10, 99, 1))
    copy = record.pack_own_copy(PROGRAMME, packed(entries), entries)
    assert len(copy) == record.own_copy_size(PROGRAMME)
    assert record.unpack_own_copy(PROGRAMME, copy) == ({"Revenue": 10, "Council": 1}, entries)


@pytest.mark.parametrize(
    ("before", "after", "unlike"),
    [
        ("100 *", "10 *", {"Operating margin": ["formula"], "Gain": ["formula"]}),
        ('"EUR"', '"TEUR"', {name: ["formula"] for name in ("Operating margin", "Revenue", "Gain")}),
        ('"Public", "Private"', '"Private", "Public"', {"Owner": ["choices"]}),
        ('"Total costs"', '"Costs"', {}),
    ],
)
def test_an_edit_anywhere_beneath_a_kpi_is_an_edit_of_its_terms(before, after, unlike):
    edits = describe_edits(edited(before, after).kpis, [PROGRAMME.kpis])
    assert {edit.name: edit.unlike for edit in edits} == unlike


OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
OPERATIONS |= {"min": min, "max": max, "abs": abs, "negative": operator.neg}
TREES = st.recursive(
    st.sampled_from([("id", "a"), ("id", "b"), ("number", "3"), ("number", "0.25")]),
    lambda inner: (
        st.tuples(st.sampled_from([*"+-*/", "min", "max"]), inner, inner)
        | st.tuples(st.sampled_from(["abs", "negative"]), inner)
    ),
    max_leaves=6,
)


def plainly(tree, values):
    name, *operands = tree
    if name in OPERATIONS:
        return OPERATIONS[name](*(plainly(operand, values) for operand in operands))
    return Fraction(values.get(operands[0], operands[0]))


@settings(max_examples=150)
@given(TREES, st.sampled_from([("id", "a"), ("id", "b")]), st.integers(-999, 999), st.integers(-9, 30))
def test_any_formula_is_worked_out_in_exact_fractions_and_its_sides_fit(top, bottom, a, b):
    tree, values = ("/", top, bottom), {"a": Decimal(a).scaleb(-2), "b": Decimal(b)}
    questions = [
        {"name": "a", "range": ["-9.99", "9.99"], "decimals": 2},
        {"name": "b", "range": [-9, 30], "decimals": 0},
    ]
    kpi = {"name": "k", "formula": tree, "range": [-(10**12), 10**12], "decimals": 1}
    try:
        wanted = plainly(tree, values)
        programme = harness.programme(questions=questions, kpis=[kpi | {"pooled": "'/'" not in repr(top)}])
    except ZeroDivisionError:
        assume(False)
    except ValueError as error:
        assume("same number" not in str(error))
        raise
    [kpi], outcome = programme.kpis, work_out(programme, values)
    assert parse(str(kpi.formula)).tree == tree
    assert outcome.answers["k"] == round(wanted, 1)
    for summand, steps, side in zip(kpi.summands, outcome.summed.get("k", ()), (top, bottom), strict=False):
        assert steps * summand.step == plainly(side, values)
        assert steps.bit_length() <= summand.width
