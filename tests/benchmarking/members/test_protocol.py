"""The `members` protocol in memory: exact figures whoever drops out, and each refusal of a member."""

import random
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from statistics import mean, variance

import gmpy2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import harness
from support.members_in_memory import NOW, Run, certified

from peerveil.benchmarking.members.messages import Round, Task
from peerveil.benchmarking.members.participant import LedgerLine, Participant, Progress
from peerveil.errors import ProtocolError, RefusedError, VerificationError
from peerveil.mpc import shamir
from peerveil.mpc.secure_sum import threshold

PROGRAMME = harness.programme(protocol="members", policy={"figures": "exact"})


def plain_run(size=18, programme=PROGRAMME):
    return Run(programme, [harness.answers_of(number) for number in range(size)])


@settings(max_examples=12)
@given(st.integers(0, 2**32), st.integers(24, 33))
def test_the_figures_are_exact_for_those_whose_input_arrived(seed, size):
    chance = random.Random(seed)
    kpis = [
        {"name": "Wide", "range": [-(2**63), 2**63 - 1], "decimals": 0},
        {"name": "Fine", "range": [-1, 1], "decimals": 6, "better": "higher"},
    ]
    answers = [
        {"Wide": Decimal(chance.choice([-(2**63), 2**63 - 1, chance.randrange(2**62)]))}
        | ({"Fine": Decimal(chance.randint(-(10**6), 10**6)).scaleb(-6)} if number % 8 else {})
        for number in range(size)
    ]
    leaves_in = {
        place: chance.choice(list(Round)[1:]) for place in chance.sample(range(size), size - threshold(size))
    }
    programme = harness.programme(protocol="members", kpis=kpis, policy=harness.EXACT)
    figures = Run(programme, answers).finish(leaves_in)
    for name in ("Wide", "Fine"):
        arrived = [
            own for place, own in enumerate(answers) if leaves_in.get(place, Round.UNMASK) is Round.UNMASK
        ]
        values = [Fraction(own[name]) for own in arrived if name in own]
        expected = {"mean": mean(values)} | ({"stddev": variance(values)} if len(values) >= 20 else {})
        assert (figures[name].answers, figures[name].exact) == (len(values), expected)


QUESTIONNAIRE = [
    {"name": "Council", "kind": "yes-no"},
    {"name": "Staff", "range": [-5, 900], "decimals": 1, "total": True},
    {"name": "Region", "kind": "choice", "choices": list("NES")},
    {"name": "Rare", "kind": "choice", "choices": list("ab"), "multiple": True},
]


def questionnaire_run(figures, region=lambda number: 1 << number % 3):
    answers = [
        {"Council": int(number > 0), "Staff": 10 + number, "Region": region(number)}
        | ({"Rare": 3} if number < 21 else {})
        for number in range(24)
    ]
    programme = harness.programme(protocol="members", kpis=QUESTIONNAIRE, policy={"figures": figures})
    return Run(programme, [{name: Decimal(value) for name, value in own.items()} for own in answers])


def test_totals_and_shares_follow_from_the_sums():
    figures = questionnaire_run("exact").finish({0: Round.MASK})
    assert figures["Council"].shares == {"Yes": 21, "No": 2}
    assert figures["Staff"].exact["total"] == sum(range(11, 34))
    assert figures["Region"].shares == {"N": 7, "E": 8, "S": 8}
    assert (figures["Rare"].answers, figures["Rare"].withheld) == (20, {"shares": "too_few_answers"})


def test_protected_shares_are_blurred_and_a_total_has_the_noise_of_its_mean():
    runs = [questionnaire_run("protected").finish() for _ in range(4)]
    counts = {count for figures in runs for count in figures["Region"].shares.values()}
    assert {8} != counts <= set(range(3, 14))
    assert all(each["Staff"].exact["total"] == 24 * each["Staff"].exact["mean"] for each in runs)


def test_two_ticks_for_a_single_choice_give_no_release():
    with pytest.raises(ProtocolError, match="sums for Region are impossible"):
        questionnaire_run("exact", lambda number: 1 << number % 3 if number else 3).finish()


@pytest.mark.parametrize(
    ("values", "changed", "count", "reason"),
    [
        (range(20, 29), 9, None, "too_few_answers"),
        (range(20, 31), 11, 11, "too_few_answers"),
        (range(20, 32), 12, 12, None),
        (range(20, 32), 4, 12, "too_little_change"),
        ([7] * 12, 12, 12, "too_little_variety"),
        ([0] * 8 + [1, 1, 2, 2], 12, 12, None),  # the squares are 10/36 of the squared sum
        ([0] * 8 + [1, 2, 3, 4], 12, 12, "dominance"),  # exactly 30%
    ],
)
@pytest.mark.parametrize("kind", ["exact", "protected"])
def test_the_policy(values, changed, count, reason, kind):
    answers = [{"Days": Decimal(value)} for value in values] + [{}] * (15 - len(values))
    programme = harness.programme(protocol="members", policy={"figures": kind})
    figures = Run(programme, answers, changed=changed).finish()["Days"]
    assert (figures.answers, figures.withheld.get("mean"), "mean" in figures.exact) == (
        count,
        reason,
        not reason,
    )
    assert figures.withheld["median"] == "not_in_protocol"


@pytest.mark.parametrize(
    ("common", "outlier"), [(100, 87), (-100, -87), (0, -41), (0, 41), (30, 97), (30, -5)]
)
def test_a_lone_outlier_is_withheld(common, outlier):
    answers = [{"Margin": Decimal(value)} for value in [common] * 19 + [outlier]]
    assert Run(PROGRAMME, answers).finish()["Margin"].withheld["mean"] == "dominance"


def test_impossible_sums_are_not_released():
    run = plain_run()
    run.share()
    run.mask()
    run.masked[0] = bytes(len(run.masked[0]))
    with pytest.raises(ProtocolError, match="impossible"):
        run.tally(run.unmask())


def test_a_member_refuses_a_roster_that_is_too_small():
    run = plain_run(14)
    with pytest.raises(RefusedError, match="has 14 members, and the policy needs 15"):
        run.share()


def test_a_member_refuses_a_roster_that_holds_an_uncertified_key():
    run = plain_run()
    [stranger] = certified(1)
    run.advertisements.append(Participant.begin(stranger, PROGRAMME, "2025-Q1", {}, ()).advertisement())
    with pytest.raises(VerificationError, match="not issued by this platform's authority"):
        run.share()


def test_a_member_refuses_a_roster_padded_with_one_member_twice_or_another_periods_keys():
    for period, message in (
        ("2025-Q1", "one member twice"),
        ("2025-Q2", "another programme, period or attempt"),
    ):
        run = plain_run()
        run.advertisements.append(
            Participant.begin(run.members[1], PROGRAMME, period, {}, ()).advertisement()
        )
        with pytest.raises(RefusedError, match=message):
            run.share()


def test_a_member_refuses_a_second_unmasking_for_a_period():
    run = plain_run()
    run.share()
    run.mask()
    first, member = run.unmask()[0], run.participants[0]
    ledger = [LedgerLine(period="2025-Q1", at=NOW)]
    assert member.answer(run.unmask_task(), ledger, NOW, ()) == first  # the reply was lost, and is sent again
    with pytest.raises(RefusedError, match="round 4 again, with other content"):
        member.answer(run.task(Round.UNMASK, survivors=tuple(range(17)), dropped=(17,)), ledger, NOW, ())
    with pytest.raises(RefusedError, match="2025-Q1 have already entered"):
        member.answer(Task(period="2025-Q1", attempt=2, round=Round.ADVERTISE), ledger, NOW, ())


@pytest.mark.parametrize(
    ("period", "days", "message"), [("2025", 400, "already entered"), ("2024-Q4", 6, "7 days between")]
)
def test_a_member_refuses_an_overlapping_period_or_one_too_soon(period, days, message):
    run = plain_run()
    with pytest.raises(RefusedError, match=message):
        run.participants[0].answer(
            run.share_task(), [LedgerLine(period=period, at=NOW - timedelta(days=days))], NOW, ()
        )


def test_a_member_refuses_a_request_for_both_secrets_of_one_peer():
    run = plain_run()
    run.share()
    run.mask()
    with pytest.raises(RefusedError, match="both secrets of one peer"):
        run.participants[0].answer(
            run.task(Round.UNMASK, survivors=tuple(range(18)), dropped=(5,)), [], NOW, ()
        )


def test_a_member_refuses_to_unmask_a_kpi_that_drop_outs_have_left_with_too_few_answers():
    answers = [harness.answers_of(number) for number in range(18)]
    run = Run(
        PROGRAMME, [own if number >= 6 else {"Margin": own["Margin"]} for number, own in enumerate(answers)]
    )
    run.share()
    run.mask(absent={15, 16, 17})
    with pytest.raises(RefusedError, match=r"too few answers.* to unmask Days"):
        run.unmask()


def test_a_member_refuses_to_unmask_for_two_thirds_or_fewer():
    run = plain_run()
    run.share()
    run.mask(absent=set(range(12, 18)))
    with pytest.raises(RefusedError, match="Only 12 members are left, and unmasking needs 13"):
        run.unmask()


def test_a_member_brought_back_from_its_stored_progress_reuses_no_secret():
    run = plain_run()
    sent = run.participants[0].answer(run.share_task(), [], NOW, ())
    revived = Participant(
        run.members[0], PROGRAMME, Progress.from_json(run.participants[0].progress.to_json())
    )
    assert revived.answer(run.share_task(), [], NOW, ()) == sent
    with pytest.raises(RefusedError, match="round 2 again"):
        revived.answer(run.task(Round.SHARE, roster=tuple(run.advertisements[:-1])), [], NOW, ())
    with pytest.raises(RefusedError, match="out of turn"):
        revived.answer(run.task(Round.UNMASK), [], NOW, ())
    before = revived.progress.secrets
    revived.answer(Task(period="2025-Q1", attempt=2, round=Round.ADVERTISE), [], NOW, ())
    assert not {*dict(before).values()} & {*dict(revived.progress.secrets).values()}


@given(st.binary(min_size=32, max_size=32), st.integers(2, 12), st.randoms())
def test_any_threshold_of_shamir_shares_gives_the_secret_and_fewer_are_refused(secret, needed, chance):
    shares, places = shamir.split(secret, needed, 12), chance.sample(range(12), needed)
    assert shamir.Combiner(places, needed).combine([shares[place] for place in places]) == secret
    assert shamir.Combiner(places[1:], needed - 1).combine([shares[place] for place in places[1:]]) != secret
    with pytest.raises(ProtocolError):
        shamir.Combiner(places[1:], needed)


def test_the_field_is_prime():
    assert gmpy2.next_prime(2**256) == shamir.PRIME
