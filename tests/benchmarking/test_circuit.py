import random
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import reference
from support.two_parties import recorded_openings, run_both

from peerveil.benchmarking.circuit import compute
from peerveil.errors import InputError, LimitError, ProtocolError
from peerveil.policy.figures import FIGURES
from peerveil.policy.rules import Policy, Reason
from peerveil.programme.kpi import Kpi
from peerveil.programme.programme import Programme
from peerveil.programme.record import offsets, record_size

BLANK = (0, 0, 0)
TOP = 2**64 - 1
WIDEST = Kpi(name="widest", range=(-(2**63), 2**63 - 1), decimals=0, better="higher")
SCORE = Kpi(name="score", range=(0, 1000), decimals=0, better="lower")


def programme_of(kpis, **policy):
    calendar = {"every": "year", "first": "2026"}
    return Programme(name="Test", calendar=calendar, kpis=kpis, policy=Policy(**policy))


def fresh(codes):
    """Fields are (answered, changed, code)."""
    return [(1, 1, code) for code in codes]


def share(kpis, rosters):
    """Both parties' shares of `rosters[r][k][m]`, the field of member m for KPI k."""
    rng, size = random.Random(0), record_size(kpis)
    shares = [], []
    for columns in rosters:
        records = [
            sum(
                (a | c << 1 | code << 2) << at for (a, c, code), at in zip(fields, offsets(kpis), strict=True)
            )
            for fields in zip(*columns, strict=True)
        ]
        masks = [rng.getrandbits(8 * size) for _ in records]
        shares[0].append([mask.to_bytes(size, "little") for mask in masks])
        shares[1].append([(a ^ b).to_bytes(size, "little") for a, b in zip(records, masks, strict=True)])
    return shares


def check(programme, rosters):
    """Runs the engine, and holds both parties' figures and openings against the reference."""
    shares = share(programme.kpis, rosters)
    with recorded_openings() as openings:
        results = run_both(lambda party, channel: compute(party, channel, programme, shares[party]))
    expected, allowed = [{} for _ in rosters], {}
    for roster, columns in enumerate(rosters):
        for kpi, fields in zip(programme.kpis, columns, strict=True):
            valid = [(changed, code) for answered, changed, code in fields if answered and code <= kpi.span]
            case = kpi, [kpi.decode(code) for _, code in valid], sum(c for c, _ in valid), programme.policy
            expected[roster][kpi.name] = reference.figures(*case)
            allowed[roster, kpi.name] = reference.allowed_openings(*case)
    assert results == [expected, expected]
    assert [list(figures) for figures in results[0]] == [list(figures) for figures in expected]
    assert openings == (allowed, allowed)
    return results[0]


def check_columns(kpi, *columns, **policy):
    return [figures[kpi.name] for figures in check(programme_of([kpi], **policy), [[c] for c in columns])]


def reasons(results, figure="mean"):
    return [figures.withheld.get(figure) for figures in results]


def random_kpi(rng, name):
    width = rng.choice([1, 2, 3, 31, 32, 33, 63, 64, rng.randint(1, 64)])
    span = rng.choice([2**width - 1, 2 ** (width - 1), rng.randrange(2 ** (width - 1), 2**width)])
    low, decimals = rng.choice([0, 7, -span // 2, -span - 5]), rng.choice([0, 2, 6])
    ends = f"{low}e-{decimals}", f"{low + span}e-{decimals}"
    return Kpi(name=name, range=ends, decimals=decimals, better=rng.choice(["higher", "lower", None]))


def random_column(rng, kpi, size):
    common = rng.randint(0, kpi.span)
    draw = rng.choice(
        [
            lambda: rng.randint(0, kpi.span),
            lambda: rng.getrandbits(kpi.width),
            lambda: rng.choice([0, 1, kpi.span - 1, kpi.span]),
            lambda: common if rng.random() < 0.85 else rng.randint(0, kpi.span),
            lambda: rng.randint(0, kpi.span) >> rng.randrange(kpi.width),
        ]
    )
    answering, changing = rng.choice([1, 0.9, 0.5]), rng.choice([1, 1, 0.2])
    return [(rng.random() < answering, rng.random() < changing, draw()) for _ in range(size)]


def random_batch(rng, kpis, sizes):
    return [[random_column(rng, kpi, size) for kpi in kpis] for size in sizes]


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.booleans())
def test_any_batch_gives_the_reference_figures_and_opens_only_what_is_allowed(seed, raised):
    rng = random.Random(seed)
    kpis = [random_kpi(rng, f"kpi {index}") for index in range(rng.randint(1, 7))]
    policy = {
        "min_answers": rng.randint(10, 25),
        "min_answers_spread": rng.randint(20, 30),
        "min_answers_tails": rng.randint(50, 60),
        "min_different": rng.randint(5, 20),
        "min_changed": rng.randint(5, 15),
        "min_rest_percent": rng.randint(10, 90),
    }
    sizes = [rng.randint(15, 70) for _ in range(rng.randint(1, 4))]
    check(programme_of(kpis, **policy if raised else {}), random_batch(rng, kpis, sizes))


def test_a_batch_of_every_width_meets_every_outcome():
    rng = random.Random(1)
    kpis = [Kpi(name=f"w{w}", range=(-1, 2**w - 2), decimals=0, better="lower") for w in range(1, 65)]
    rng.shuffle(kpis)
    results = check(programme_of(kpis), random_batch(rng, kpis, [15, 33, 64]))
    outcomes = Counter(figures.withheld.get("mean") for roster in results for figures in roster.values())
    assert outcomes.keys() == {None, *Reason} - {Reason.NO_DIRECTION, Reason.NOT_IN_PROTOCOL, Reason.TIES}


def test_figures_worked_by_hand():
    (figures,) = check_columns(SCORE, fresh(i * i for i in reversed(range(20))))
    assert figures.exact == {
        "mean": Fraction(2470, 20),
        "stddev": (562666 - Fraction(2470**2, 20)) / 19,
        "q1": (Fraction(9, 4) + 16 + 25 + Fraction(3 * 36, 4)) / 3,
        "median": (Fraction(64, 2) + 81 + 100 + Fraction(121, 2)) / 3,
        "q3": (Fraction(3 * 169, 4) + 196 + 225 + Fraction(256, 4)) / 3,
        "best_in_class": Fraction(0 + 1 + 4 + 9 + 16, 5),
    }


def test_each_figure_starts_at_its_number_of_answers():
    counts = [0, 9, 10, 19, 20, 49, 50]
    results = check_columns(SCORE, *(fresh(range(n)) + [BLANK] * (55 - n) for n in counts))
    assert [figures.answers for figures in results] == [None, None, *counts[2:]]
    assert [len(figures.exact) for figures in results] == [0, 0, 4, 4, 6, 6, 8]


def test_a_code_out_of_range_is_dropped_like_a_blank():
    answers = fresh([*range(990, 1001)])
    dropped, blank = check_columns(SCORE, [*fresh([1001, 1023]), (0, 1, 5), *answers], [BLANK] * 3 + answers)
    assert dropped == blank
    assert dropped.answers == 11


def test_change_needs_five_valid_answers_that_changed():
    def column(changed):
        return [(1, i < changed, i) for i in range(15)] + [(0, 1, 3), (1, 1, 1001)]

    assert reasons(check_columns(SCORE, column(4), column(5))) == [Reason.TOO_LITTLE_CHANGE, None]


@pytest.mark.parametrize("different", [4, 5])
def test_variety_needs_five_that_differ_wherever_the_most_common_answer_lies(different):
    columns = [
        fresh([0] * below + [500] * 11 + [1000] * (different - below)) + [BLANK] * 2
        for below in range(different + 1)
    ]
    expected = Reason.TOO_LITTLE_VARIETY if different == 4 else None
    assert set(reasons(check_columns(SCORE, *columns), "median")) == {expected}


def test_variety_may_ask_for_more_answers_than_there_are():
    results = check_columns(SCORE, *(fresh(range(n)) for n in (15, 20, 21)), min_different=20)
    assert reasons(results) == [Reason.TOO_LITTLE_VARIETY, Reason.TOO_LITTLE_VARIETY, None]


@pytest.mark.parametrize(("kpi", "step"), [(SCORE, 1), (WIDEST, 2**54)])
def test_dominance_withholds_at_exactly_a_tenth(kpi, step):
    # Each rest has SS = 8 or 20, and the two answers added bring it to ten times that.
    one_of_each = [94, 106, *[99, 101] * 4, *[100] * 6], 1
    two_highest = [110, 110, *[98, 99, 101, 102] * 2, *[100] * 10], 1
    for codes, outlier in (one_of_each, two_highest):
        at_the_limit = [code * step for code in codes]
        nearer = at_the_limit.copy()
        nearer[outlier] -= 1
        columns = [at_the_limit, nearer, *([kpi.span - code for code in c] for c in (at_the_limit, nearer))]
        results = check_columns(kpi, *map(fresh, columns))
        assert reasons(results) == [Reason.DOMINANCE, None] * 2
        assert reasons(results, "median") == [None] * 4


def test_the_largest_roster_with_the_widest_spread_does_not_overflow():
    (figures,) = check_columns(WIDEST, fresh([0, TOP] * 500))
    assert figures.exact.keys() == set(FIGURES)


def test_a_batch_larger_than_the_window_gives_the_same(monkeypatch):
    for module in ("transfers", "session", "arithmetic"):
        monkeypatch.setattr(f"peerveil.mpc.{module}.WINDOW", 2**12)
    rng = random.Random(2)
    kpis = [WIDEST, SCORE, random_kpi(rng, "third")]
    check(programme_of(kpis), random_batch(rng, kpis, [61, 50, 40]))


def transcripts(programme, rosters):
    shares = share(programme.kpis, rosters)

    def work(party, channel):
        compute(party, channel, programme, shares[party])
        return channel

    return run_both(work)


def test_round_trips_do_not_grow_with_rosters_sizes_or_widths():
    narrow = [Kpi(name=f"w{w}", range=(0, 2**w - 1), decimals=0) for w in (6, 11, 30)]
    one = transcripts(programme_of([WIDEST]), [[fresh(range(32))]])
    many = transcripts(programme_of([WIDEST, *narrow]), [[fresh(range(n))] * 4 for n in range(15, 33)])
    assert many[0].flights <= one[0].flights + 2 < 180


def test_messages_look_random_and_their_sizes_hide_the_answers():
    # Zero shares and tiny answers: any bit sent without its mask would tilt a message towards zeros.
    programme, size = programme_of([WIDEST]), record_size([WIDEST])

    def received(codes, blanks):
        records = [(3 | code << 2).to_bytes(size, "little") for code in codes] + [bytes(size)] * blanks
        shares = [records] * 20, [[bytes(size)] * len(records)] * 20

        def work(party, channel):
            compute(party, channel, programme, shares[party])
            return channel.received

        return [message for messages in run_both(work) for message in messages]

    for one, other in (((range(20), 0), (range(TOP, TOP - 60, -3), 0)), ((range(9), 11), ((), 20))):
        messages = received(*one)
        assert list(map(len, messages)) == list(map(len, received(*other)))
        for message in messages:
            if len(message) > 1000:
                bits = np.unpackbits(np.frombuffer(message, np.uint8))
                assert abs(bits.mean() - 0.5) < 0.05


@pytest.mark.parametrize("difference", ["policy", "size", "role"])
def test_parties_that_disagree_on_the_batch_stop(difference):
    def work(party, channel):
        programme = programme_of([SCORE], min_answers=10 + party * (difference == "policy"))
        roster = [bytes(2)] * (15 + party * (difference == "size"))
        compute(0 if difference == "role" else party, channel, programme, [roster])

    with pytest.raises(ProtocolError, match="disagree"):
        run_both(work)


def test_unusable_rosters_are_refused_before_any_message():
    programme = programme_of([SCORE])
    assert compute(0, None, programme, []) == []
    with pytest.raises(InputError, match="2 bytes"):
        compute(0, None, programme, [[bytes(2), bytes(3), bytes(1)]])
    with pytest.raises(LimitError, match="1000 members"):
        compute(0, None, programme, [[bytes(2)] * 1001])


@pytest.mark.parametrize(("better", "quartile"), [("higher", "q3"), ("lower", "q1")])
def test_ties_that_a_release_proves_do_not_expose_an_answer_through_a_quartile(better, quartile):
    """With 16 zeros and 5 amounts, mean and best in class prove the zeros, and 3 q3 is an amount."""
    kpi = Kpi(name="Amount", range=(0, 10**6), decimals=0, better=better)
    amounts = [412_337, 530_101, 688_214, 702_950, 915_402]
    columns = [[0] * 16 + amounts, [0] * 15 + [9, *amounts], [0] * 35 + amounts, [0] * 14 + amounts]
    mirrored = columns if better == "higher" else [[10**6 - code for code in column] for column in columns]
    results = check_columns(kpi, *map(fresh, mirrored))
    assert reasons(results, quartile) == ["ties", None, None, None]
    assert reasons(results) == [None] * 4
