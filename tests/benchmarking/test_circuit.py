import hashlib
import random
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import reference
from support.batches import (
    BLANK,
    SCORE,
    TOP,
    WIDEST,
    fresh,
    programme_of,
    random_batch,
    random_kpi,
    records_of,
    selecting,
)
from support.three_parties import PlainEngine, deal, run_three

from peerveil.benchmarking import columns as blocks
from peerveil.benchmarking import ranked
from peerveil.benchmarking.circuit import compute
from peerveil.benchmarking.columns import read_columns
from peerveil.benchmarking.draws import Draws, Subject
from peerveil.errors import InputError, LimitError
from peerveil.mpc import arithmetic, comparison, replicated, shuffle
from peerveil.mpc.arithmetic import to_integers
from peerveil.mpc.replicated import ReplicatedEngine
from peerveil.mpc.shares import SharedBits
from peerveil.policy.figures import FROM_RANKS
from peerveil.policy.rules import Reason
from peerveil.programme.kpi import Kpi
from peerveil.programme.record import record_size
from peerveil.transport import relay

FIGURES = [figure.name for figure in FROM_RANKS.figures]


def in_the_clear(programme, rosters, draws=None):
    engine = PlainEngine()
    records = [[(record,) for record in roster] for roster in records_of(programme.kpis, rosters)]
    return compute(engine, programme, records, draws), engine


def among_three(programme, rosters, deal=deal, **options):
    dealt = [[deal(record) for record in roster] for roster in records_of(programme.kpis, rosters)]

    def work(links):
        held = [[shares[links.seat] for shares in roster] for roster in dealt]
        return compute(ReplicatedEngine(links), programme, held, None)

    return run_three(work, **options)


def expected_figures(programme, rosters):
    def figures(kpi, fields):
        valid = [(changed, code) for answered, changed, code in fields if answered and code <= kpi.span]
        answers = [kpi.decode(code) for _, code in valid]
        return reference.figures(kpi, answers, sum(changed for changed, _ in valid), programme.policy)

    return [
        {kpi.name: figures(kpi, fields) for kpi, fields in zip(programme.kpis, columns, strict=True)}
        for columns in rosters
    ]


def check(programme, rosters):
    """Holds the circuit's figures against the reference, and what it opens against the release."""
    (results, engine), expected = in_the_clear(programme, rosters), expected_figures(programme, rosters)
    assert results == expected
    assert [list(figures) for figures in results] == [list(figures) for figures in expected]

    kpis = sorted(programme.kpis, key=lambda kpi: kpi.width)
    by_size = sorted(range(len(rosters)), key=lambda roster: len(rosters[roster][0]))
    lanes = [(kpi, expected[roster][kpi.name]) for kpi in kpis for roster in by_size]
    counts, *figures = (to_integers(opened, 8 * opened.shape[-1]) for opened in engine.opened)
    unchanged = [Reason.TOO_LITTLE_CHANGE in release.withheld.values() for _, release in lanes]
    assert not any(counts[len(lanes) :])
    assert counts[: len(lanes)] == [
        (release.answers or 0) | bit << 10 for (_, release), bit in zip(lanes, unchanged, strict=True)
    ]
    for opened in figures:
        # The widths are public, and follow from the count of bits: 7 sums, the squares, 3 x 8 reasons.
        most = max(release.answers or 0 for _, release in lanes)
        wide = 2 * kpis[-1].width + most.bit_length()
        narrow = (len(engine.opened[1]) - wide - 24) // 7
        assert opened[: len(lanes)] == [as_opened(kpi, release, narrow, wide) for kpi, release in lanes]
        assert not any(opened[len(lanes) :])
    return results


def as_opened(kpi, release, narrow, wide):
    numerators, bits, at = reference.opened_integers(kpi, release), 0, 0
    for figure in FIGURES:
        bits, at = bits | int(numerators[figure]) << at, at + (wide if figure == "stddev" else narrow)
    for reason in (Reason.TOO_LITTLE_VARIETY, Reason.DOMINANCE, Reason.TIES):
        for figure in FIGURES:
            bits, at = bits | (release.withheld.get(figure) == reason) << at, at + 1
    return bits


def check_columns(kpi, *columns, **policy):
    return [figures[kpi.name] for figures in check(programme_of([kpi], **policy), [[c] for c in columns])]


def reasons(results, figure="mean"):
    return [figures.withheld.get(figure) for figures in results]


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
    programme, rosters = programme_of(kpis, **policy if raised else {}), random_batch(rng, kpis, sizes)
    sorted_whole = check(programme, rosters)
    with selecting():
        assert in_the_clear(programme, rosters)[0] == sorted_whole


def test_a_batch_of_every_width_meets_every_outcome():
    rng = random.Random(1)
    kpis = [Kpi(name=f"w{w}", range=(-1, 2**w - 2), decimals=0, better="lower") for w in range(1, 65)]
    rng.shuffle(kpis)
    results = check(programme_of(kpis), random_batch(rng, kpis, [15, 33, 64]))
    outcomes = Counter(figures.withheld.get("mean") for roster in results for figures in roster.values())
    of_other_figures = {Reason.NO_DIRECTION, Reason.NOT_IN_PROTOCOL, Reason.TIES, Reason.SUM_DOMINANCE}
    assert outcomes.keys() == {None, *Reason} - of_other_figures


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


def test_three_parties_get_the_reference_figures_from_many_blocks_and_proofs(monkeypatch):
    monkeypatch.setattr("peerveil.benchmarking.columns._GATES_OF_A_BLOCK", 400_000)
    monkeypatch.setattr("peerveil.mpc.arithmetic._PRODUCT_BYTES", 2**14)
    monkeypatch.setattr("peerveil.mpc.replicated.CHUNK", 2**14)
    monkeypatch.setattr("peerveil.mpc.replicated.PIECE", 2**12)
    rng = random.Random(2)
    programme = programme_of([WIDEST, SCORE, random_kpi(rng, "third")])
    rosters = random_batch(rng, programme.kpis, [61, 16, 50, 40])
    assert len(in_the_clear(programme, rosters)[1].opened) > 2
    assert among_three(programme, rosters) == [expected_figures(programme, rosters)] * 3


def test_steps_do_not_grow_with_rosters_sizes_or_widths():
    narrow = [Kpi(name=f"w{w}", range=(0, 2**w - 1), decimals=0) for w in (6, 11, 30)]
    _, one = in_the_clear(programme_of([WIDEST]), [[fresh(range(32))]])
    _, many = in_the_clear(programme_of([WIDEST, *narrow]), [[fresh(range(n))] * 4 for n in range(15, 33)])
    assert many.steps <= one.steps + 10 < 330


def test_the_computation_has_a_new_version_whenever_its_messages_change():
    """A party of another version would be taken for a cheater."""
    rng, sizes = random.Random(3), [[], [], []]
    programme = programme_of([WIDEST, SCORE])

    def record(sender, recipient, message):
        sizes[sender].append((recipient, len(message)))
        return message

    among_three(programme, random_batch(rng, programme.kpis, [55, 21]), alter=record)
    with selecting():  # among three, its sizes are random
        draws = Draws([b"key"], "2026", [Subject("group", "members")])
        _, plain = in_the_clear(programme_of([WIDEST], "protected"), [[fresh(range(55))]], draws)
    sizes.append((plain.steps, plain.gates))
    limits = replicated.CHUNK, replicated.PIECE, arithmetic._PRODUCT_BYTES, arithmetic._WORTH_HALVING
    limits += (
        blocks._GATES_OF_A_BLOCK,
        blocks._MOST_CODES,
        ranked._WORTH_SHUFFLING,
        comparison._WORTH_RIPPLING,
    )
    limits += arithmetic._WORTH_SPLITTING, shuffle.MOST_ENTRIES
    shape = hashlib.sha256(repr((sizes, limits)).encode()).hexdigest()[:16]
    assert (relay._COMPUTATION, shape) == (b"peerveil computation 4", "4057aa56faf6fd0c")


def test_a_large_roster_does_not_make_the_small_ones_as_costly():
    kpis = [WIDEST.model_copy(update={"name": f"kpi {index}"}) for index in range(40)]
    rosters = [[(bytes(record_size(kpis)),)] * size for size in (20, 1000, 30, *[25] * 20)]
    assert [block.codes.shape[1] for block in read_columns(kpis, rosters)] == [30, 1000]


def test_all_that_a_party_receives_is_noise_and_the_release():
    """With zero shares and tiny answers, any bit sent without its mask would tilt a message towards zero."""
    programme = programme_of([WIDEST])

    def received(codes):
        messages = {(sender, recipient): [] for sender in range(3) for recipient in range(3)}

        def record(sender, recipient, message):
            messages[sender, recipient].append(message)
            return message

        rosters = [[fresh(codes)]] * 64
        results = among_three(programme, rosters, lambda secret: deal(secret, bytes), alter=record)
        return results[0], messages

    # Other answers in another order, with the same count, sum and quartiles.
    answers, others = [0, 3, *range(10, 21), 27, 30], [28, 1, *range(10, 21), 2, 29]
    (figures, view), (same_figures, other_view) = received(answers), received(others)
    assert figures == same_figures
    assert figures[0]["widest"].exact.keys() == {"mean", "q1", "median", "q3"}
    for link, messages in view.items():
        assert list(map(len, messages)) == list(map(len, other_view[link]))
        verdicts = [message for message in messages if message.startswith(b"All proofs")]
        assert len(verdicts) == (2 if messages else 0)
        noise = [message for message in messages + other_view[link] if message not in verdicts]
        assert len(set(noise)) == len(noise)
        for message in noise:
            bits = np.unpackbits(np.frombuffer(message, np.uint8))
            assert abs(bits.mean() - 0.5) < 3.5 / len(bits) ** 0.5  # seven standard deviations


def test_a_rank_that_was_not_set_apart_cannot_be_read():
    codes, case = SharedBits(np.zeros((1, 4, 12, 1), np.uint8)), ranked.Case(12, None, frozenset())
    column = ranked.Ranked(PlainEngine(), codes, [case], lambda _: {3, 4, 12})
    assert column.at(lambda _: [3]).shape == (4, 1, 1)
    for read in (lambda: column.at(lambda _: [4]), lambda: column.within(lambda _: range(5, 12))):
        with pytest.raises(ValueError, match="not set apart"):
            read()


@pytest.mark.parametrize(
    "run",
    [lambda n: range(n - 3, n), lambda n: range(n // 2, n), lambda n: range(2, n - 9), lambda n: range(0)],
)
def test_runs_of_ranks_take_no_more_rows_than_the_longest(run):
    counts, numbers = [30, 5, 11, 0, 29, 12, 17, 23], np.arange(1, 31)[:, None].repeat(8, axis=1)
    cases = [ranked.Case(count, None, frozenset()) for count in counts]
    codes = SharedBits(arithmetic.to_lanes(numbers, 5)[None])
    rows = ranked.Ranked(PlainEngine(), codes, cases, lambda _: range(31)).within(
        lambda case: run(case.answers) if case.answers else range(0)
    )
    read = zip(*(arithmetic.to_integers(row, 8) for row in rows.held[0].swapaxes(0, 1)), strict=True)
    assert [sorted(filter(None, lane)) for lane in read] == [
        [rank + 1 for rank in run(count)] if count else [] for count in counts
    ]
    assert rows.shape[1] == max(1, len(run(30)))


def test_unusable_rosters_are_refused_before_any_gate():
    programme = programme_of([SCORE])
    assert compute(None, programme, [], None) == []
    with pytest.raises(InputError, match="2 bytes"):
        compute(None, programme, [[(bytes(2), bytes(2)), (bytes(3), bytes(1))]], None)
    with pytest.raises(LimitError, match="250,000 members"):
        compute(None, programme, [[(bytes(2), bytes(2))] * 250_001], None)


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
