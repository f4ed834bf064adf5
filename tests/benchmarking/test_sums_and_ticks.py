import random
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import harness, reference
from support.three_parties import PlainEngine, deal, run_three

from peerveil.benchmarking.circuit import compute
from peerveil.benchmarking.draws import Draws, Subject
from peerveil.mpc.arithmetic import to_integers, to_lanes
from peerveil.mpc.division import quotient
from peerveil.mpc.replicated import ReplicatedEngine
from peerveil.mpc.shares import SharedBits
from peerveil.policy.rules import Reason
from peerveil.programme import record

KEYS = [bytes([seat]) * 32 for seat in range(3)]
MONEY = {"range": [-(10**12), 10**12], "decimals": 2}
QUESTIONS = [{"name": "a", **MONEY}, {"name": "b", **MONEY}, {"name": "c", "range": [0, 999], "decimals": 0}]
PERCENT = {"range": [-100, 100], "decimals": 1}
KPIS = {
    "Margin": {"formula": "100 * (a - b) / a", "pooled": True, "total": True, **PERCENT},
    "Each": {"formula": "b / (c / 1000) / 3", "pooled": True, "range": [7, 10**12], "decimals": 0},
    "Profit": {"formula": "a - b", "total": True, **MONEY},
    "Loss": {"formula": "2 * b - a * 2", "total": True, **MONEY},
    "Plain": {"formula": "a", **MONEY},
}
SIDES = {
    "Margin": lambda a, b, c: (100 * (a - b), a),
    "Each": lambda a, b, c: (b / 3, c / 1000),
    "Profit": lambda a, b, c: (a - b, 1),
    "Loss": lambda a, b, c: (2 * (b - a), 1),
    "Plain": lambda a, b, c: (a, 1),
}
CHOICES = [
    {"name": "Council", "kind": "yes-no"},
    {"name": "Owner", "kind": "choice", "choices": ["Public", "Private"]},
    {"name": "Region", "kind": "choice", "choices": list("NESW")},
    {"name": "Awards", "kind": "choice", "choices": list("abcdefghi"), "multiple": True},
]
either_policy = pytest.mark.parametrize("figures", ["protected", "exact"])


def programme_of(figures="protected", kpis=None):
    kpis = kpis or [{"name": name, **keys} for name, keys in KPIS.items()]
    return harness.programme(questions=QUESTIONS, kpis=kpis, policy={"figures": figures})


def worked_out(programme, entries):
    """A member's answers, and the two sides of each."""
    answers, sides = {}, {}
    for kpi in programme.kpis:
        top, bottom = SIDES[kpi.name](*map(Fraction, entries))
        if bottom and kpi.allows(
            answer := Decimal(round(top / bottom * 10**kpi.decimals)).scaleb(-kpi.decimals)
        ):
            answers[kpi.name], sides[kpi.name] = answer, (top, bottom)
    return answers, sides


def record_of(programme, answers, sides=None):
    def steps(kpi, summand):
        value = {"numerator": 0, "denominator": 1}.get(summand.role)
        return int((Fraction(answers[kpi.name]) if value is None else sides[kpi.name][value]) / summand.step)

    summed = {
        kpi.name: [steps(kpi, each) for each in kpi.summands] for kpi in programme.kpis if kpi.name in answers
    }
    return record.pack(programme.kpis, answers, answers, summed)


def subjects_of(rosters):
    return [Subject(f"group {index}", f"members {index}") for index in range(len(rosters))]


def in_the_clear(programme, rosters, engine=None):
    records = [[(record_of(programme, *member),) for member in roster] for roster in rosters]
    return compute(engine or PlainEngine(), programme, records, Draws(KEYS[:1], "2026", subjects_of(rosters)))


def expected(programme, rosters, keys=KEYS[:1]):
    def figures(subject, roster, kpi):
        own = [(answers[kpi.name], sides.get(kpi.name)) for answers, sides in roster if kpi.name in answers]
        sides = [both for _, both in own if kpi.pooled]
        return reference.column(
            keys, "2026", subject, kpi, programme.policy, [answer for answer, _ in own], sides
        )

    return [
        {kpi.name: figures(subject, roster, kpi) for kpi in programme.kpis}
        for subject, roster in zip(subjects_of(rosters), rosters, strict=True)
    ]


def check(programme, rosters):
    results = in_the_clear(programme, rosters)
    assert results == expected(programme, rosters)
    return results


def companies(programme, count, rng, sigma=1.0, negative=0.0):
    def entries():
        a = min(rng.lognormvariate(14, sigma), 4e11) * (-1 if rng.random() < negative else 1)
        return Decimal(f"{a:.2f}"), Decimal(f"{a * rng.gauss(0.95, 0.3):.2f}"), rng.randint(0, 40)

    return [worked_out(programme, entries()) for _ in range(count)]


def ticking(programme, count, rng):
    def answer(kpi):
        if kpi.kind == "yes-no" or kpi.multiple:
            return sum((rng.random() < 1 / (1 + place**2) - 0.03) << place for place in range(kpi.width))
        return 1 << min(int(rng.expovariate(1)), kpi.width - 1)

    return [
        ({kpi.name: Decimal(answer(kpi)) for kpi in programme.kpis if kpi.options and rng.random() < 0.9}, {})
        for _ in range(count)
    ]


@either_policy
@settings(max_examples=8)
@given(seed=st.integers(0, 2**32))
def test_any_sums_equal_the_reference(figures, seed):
    rng = random.Random(seed)
    names = rng.sample(list(KPIS), rng.randint(1, 5))
    programme = programme_of(figures, [{"name": name, **KPIS[name]} for name in names])
    shapes = [(rng.randint(9, 60), rng, rng.choice([0.3, 1, 3]), rng.choice([0, 0.3, 0.9])) for _ in range(9)]
    check(programme, [companies(programme, *shape) for shape in shapes])


@either_policy
def test_shares_equal_the_reference(figures):
    programme, rng = programme_of(figures, CHOICES), random.Random(1)
    results = check(programme, [ticking(programme, count, rng) for count in (9, 19, 23, 30, 300)])
    assert [each["Region"].withheld for each in results[:2]] == [{"shares": Reason.TOO_FEW_ANSWERS}] * 2
    assert all(each.shares for each in results[-1].values())


def test_three_parties_get_the_reference_figures_of_their_three_keys():
    rng, numbers = random.Random(2), programme_of()
    programme = programme_of(kpis=[*(kpi.model_dump() for kpi in numbers.kpis[:3]), *CHOICES])
    both = zip(companies(numbers, 30, rng), ticking(programme, 30, rng), strict=True)
    rosters = [[(answers | ticks, sides) for (answers, sides), (ticks, _) in both]]
    dealt = [deal(record_of(programme, *member)) for member in rosters[0]]

    def work(links):
        draws = Draws((KEYS * 2)[links.seat : links.seat + 2], "2026", subjects_of(rosters))
        return compute(ReplicatedEngine(links), programme, [[shares[links.seat] for shares in dealt]], draws)

    wanted = expected(programme, rosters, KEYS)
    assert {"pooled", "total"} <= wanted[0]["Margin"].exact.keys()
    assert run_three(work) == [wanted] * 3


@either_policy
@pytest.mark.parametrize(
    ("largest", "released"),
    [((3300,), True), ((3301,), False), ((-3301,), False), ((3350, 3350), True), ((3350, -3351), False)],
)
def test_dominance_is_over_half_for_one_and_over_67_percent_for_two(figures, largest, released):
    programme = programme_of(figures)
    rest = [(100 + place * sign, place % 7) for place in range(17) for sign in (1, -1)][1:]  # 3,300 in all
    entries = [(a, b, 1) for a, b in rest] + [(a, a // 2, 1) for a in largest]
    [result] = check(programme, [[worked_out(programme, each) for each in entries]])
    if released:
        assert "pooled" in result["Margin"].exact
    else:
        assert result["Margin"].withheld["pooled"] == Reason.SUM_DOMINANCE
    assert "median" in result["Margin"].exact


@either_policy
def test_denominators_that_cancel_give_no_ratio(figures):
    programme = programme_of(figures)
    entries = [((100 + place) * sign, (20 + 3 * place) * sign, 1) for place in range(15) for sign in (1, -1)]
    [result] = check(programme, [[worked_out(programme, (a, b + 9, c)) for a, b, c in entries]])
    assert result["Margin"].withheld["pooled"] == Reason.SUM_DOMINANCE


@either_policy
def test_the_widest_terms_overflow_nothing(figures):
    top = 2**63 - 1
    questions = [{"name": name, "range": [-top, top], "decimals": 0} for name in "abc"]
    kpis = [
        {
            "name": "Margin",
            "formula": "100 * (a - b) / a",
            "pooled": True,
            "range": [-900, 900],
            "decimals": 12,
        },
        {"name": "Plain", "formula": "a", "total": True, "range": [-top, top], "decimals": 0},
    ]
    programme = harness.programme(questions=questions, kpis=kpis, policy={"figures": figures})
    rosters = [
        [
            worked_out(programme, (sign * (top - place), -sign * (top - place * 2**50), 0))
            for place in range(count)
        ]
        for sign in (1, -1)
        for count in (15, 31, 32)
    ]
    assert all(
        "pooled" in each["Margin"].exact and "total" in each["Plain"].exact
        for each in check(programme, rosters)
    )


def test_two_uses_of_one_expression_can_be_neither_averaged_nor_subtracted_and_the_mean_adds_nothing():
    programme = programme_of(kpis=[{"name": name, **KPIS[name]} for name in ("Profit", "Loss")])
    roster = [worked_out(programme, (1000 + place, place % 2, 1)) for place in range(12)]
    results = in_the_clear(programme, [roster] * 400)
    profit, loss = np.array(
        [[float(each[name].exact["total"]) for each in results] for name in ("Profit", "Loss")]
    )
    assert -0.75 < np.corrcoef(profit, loss)[0, 1] < -0.65
    assert all(each["Profit"].exact["mean"] == each["Profit"].exact["total"] / 12 for each in results)


def test_expressions_share_draws_only_if_they_differ_by_a_factor():
    def key(formula):
        return (
            programme_of(kpis=[{"name": "k", "formula": formula, "total": True, **MONEY}])
            .kpis[0]
            .summands[0]
            .key
        )

    assert key("a - b * c") == key("(c * b - a) / 3")
    assert len({*map(key, ["a", "a + 1", "previous(a)", "max(a, b)", "max(a, b, 0)", "min(a, b)"])}) == 6


def test_neither_side_of_a_protected_ratio_is_opened_nor_a_withheld_sum_nor_a_second_mean():
    programme, engine = programme_of(kpis=[{"name": "Margin", **KPIS["Margin"]}]), PlainEngine()
    rng = random.Random(4)
    giant = worked_out(programme, (10**11, 9 * 10**10, 1))
    results = in_the_clear(
        programme, [companies(programme, 20, rng), [*companies(programme, 24, rng), giant]], engine
    )
    open_one, dominated = (result["Margin"].exact for result in results)
    _, sums, figures = engine.opened
    pooled, total = to_integers(sums[:17], 2), to_integers(sums[17:], 2)
    assert pooled == [1 + 2 * 160 * (open_one["pooled"] + 100), 0]
    assert total == [(1 + 2 * 160 * each["total"]) % 2 ** len(sums[17:]) for each in (open_one, dominated)]
    assert to_integers(figures[:15], 2) == [0, 0]


def test_a_single_choice_with_two_ticks_or_none_is_discarded():
    programme = programme_of("exact", CHOICES[2:3])
    honest = [({"Region": Decimal(1 << place % 2)}, {}) for place in range(20)]
    [result] = in_the_clear(
        programme, [[*honest, *[({"Region": Decimal(code)}, {}) for code in (0, 3, 15) * 3]]]
    )
    assert (result["Region"].answers, result["Region"].shares) == (20, {"N": 10, "E": 10, "S": 2, "W": 2})


@either_policy
def test_nobody_sees_that_all_or_none_ticked(figures):
    programme, engine = programme_of(figures, CHOICES[:1]), PlainEngine()
    results = in_the_clear(
        programme, [[({"Council": Decimal(code)}, {})] * 30 for code in (0, 1) * 20], engine
    )
    counts = [result["Council"].shares["Yes"] for result in results]
    assert (min(counts), max(counts)) == (2, 28)
    assert to_integers(engine.opened[1][:, 0], 40) == [count + 8 for count in counts]


@given(
    st.lists(st.tuples(st.integers(0, 2**40), st.integers(1, 2**20)), min_size=1, max_size=9),
    st.integers(1, 41),
)
def test_a_secret_quotient_is_rounded_down_or_all_ones(pairs, width):
    dividend, divisor = (SharedBits(to_lanes(np.array(each), 41)[None]) for each in zip(*pairs, strict=True))
    found = quotient(PlainEngine(), dividend, divisor[:21], width).held[0]
    assert to_integers(found, len(pairs)) == [min(a // b, 2 ** len(found) - 1) for a, b in pairs]
    assert len(found) >= width
