"""The rosters follow from the list, the reports and the plan, and leave the provider no other choice."""

import hashlib

import pytest
from support.panel_in_memory import PERIOD, PanelInMemory

from peerveil.benchmarking.closing import (
    ListedGroup,
    Plan,
    Report,
    SubmissionList,
    verify_closing,
    work_out_rosters,
)
from peerveil.benchmarking.draws import subject_of
from peerveil.benchmarking.release import GroupName
from peerveil.errors import ProtocolError, VerificationError
from peerveil.identity.panel import Seat
from peerveil.reasons import Cause

WORLD = PanelInMemory()
closing = WORLD.closing


def digest(label, number):
    return hashlib.sha256(f"{label} {number}".encode()).hexdigest()


def group(label, size, number=1):
    submissions = {f"{label} {n}": digest(label, n) for n in range(size)}
    return ListedGroup(group=GroupName(id=number, label=label), submissions=submissions)


def outcome(documents):
    return work_out_rosters(verify_closing(WORLD.trust, documents, PERIOD), 15)


def test_reports_only_leave_members_out_and_are_counted_and_attributed():
    reported = [[digest("A", 0)], [digest("A", 0), digest("A", 1), "not listed"], [digest("B", 0)]]
    found = outcome(closing([group("A", 17), group("B", 1, 2), group("C", 15, 3)], [[0, 1], [2]], reported))
    first, second = found.rosters.values()
    assert set(first.members) == {f"A {n}" for n in range(2, 17)}
    assert ([each.label for each in first.groups], first.left_out.reported) == (["A"], (1, 1, 1))
    assert (len(second.members), second.left_out.reported) == (15, (0, 0, 0))
    assert {key: reason.by for key, reason in found.left_out.items()} == {
        digest("A", 0): "Example Association",
        digest("A", 1): "Example Auditors",
        digest("B", 0): "Example University",
    }


def test_one_id_under_two_labels_puts_both_on_the_release():
    [roster] = outcome(closing([group("Retail", 14), group("Mining", 1)], [[0, 1]])).rosters.values()
    assert [each.label for each in roster.groups] == ["Retail", "Mining"]


@pytest.mark.parametrize("places", [[0, 1, 2], [2, 0, 1]])
def test_past_the_limit_the_smallest_group_stays_out_by_digest_whatever_the_plans_order(places):
    found = outcome(closing([group("A", 10), group("B", 995, 2), group("C", 2, 3)], [places]))
    [roster], in_order = found.rosters.values(), sorted(digest("A", n) for n in range(10))
    assert (len(roster.members), roster.left_out.no_room) == (1000, 7)
    assert [each.label for each in roster.groups] == ["A", "B"]
    assert set(found.left_out) == {*in_order[5:], digest("C", 0), digest("C", 1)}


def test_too_few_in_all_give_no_roster():
    found = outcome(closing([group("A", 10), group("B", 4, 2)], [[0, 1]]))
    assert (found.rosters, [each.code for each in found.left_out.values()]) == ({}, [Cause.TOO_FEW] * 14)


@pytest.mark.parametrize(
    ("rosters", "refusal"),
    [
        ([[0]], "exactly one roster"),
        ([[0], [0, 1]], "exactly one roster"),
        ([[0, 1, 2]], "exactly one roster"),
        ([[0], [1]], "roster of 1 members unmerged"),
    ],
    ids=["drops a group", "uses one twice", "invents one", "strands a thin one"],
)
def test_a_plan_is_refused_that(rosters, refusal):
    with pytest.raises(ProtocolError, match=refusal):
        outcome(closing([group("A", 15), group("B", 1, 2)], rosters))


def test_a_list_is_refused_that_holds_anything_twice_or_is_of_another_period():
    first, other = group("A", 15), GroupName(id=2, label="B")
    for again in (
        ListedGroup(group=other, submissions={"A 0": digest("B", 0)}),
        ListedGroup(group=other, submissions={"B 0": digest("A", 0)}),
        ListedGroup(group=first.group, submissions={"B 0": digest("B", 0)}),
    ):
        with pytest.raises(ProtocolError, match="twice"):
            outcome(closing([first, again], [[0, 1]]))
    with pytest.raises(ProtocolError, match="not that of 2025-Q1"):
        outcome(closing([first], [[0]], period="2025-Q2"))


@pytest.mark.parametrize("seat", Seat)
def test_no_party_can_drop_forge_or_swap_a_report(seat):
    honest = closing([group("A", 16)], [[0]])
    report = Report.from_json(honest.reports[seat].body)
    later = WORLD.parties[seat].sign(
        report.model_copy(update={"failures": {Cause.INVALID: (digest("A", 0),)}})
    )
    for replacement, refusal in [
        (None, "for other reports"),
        (later, "for other reports"),
        (WORLD.parties[(seat + 1) % 3].sign(report), "report was not signed by"),
        (closing([group("A", 15)], [[0]]).reports[seat], "about another list"),
    ]:
        with pytest.raises((ProtocolError, VerificationError), match=refusal):
            outcome(honest.with_report(seat, replacement))


@pytest.mark.parametrize("seat", [Seat.AUTHORITY_TRUSTEE, Seat.INVITED_TRUSTEE])
@pytest.mark.parametrize(("part", "document"), [("listing", SubmissionList), ("plan", Plan)])
def test_a_trustee_cannot_sign_the_list_or_the_plan(seat, part, document):
    honest = closing([group("A", 16)], [[0]])
    forged = WORLD.parties[seat].sign(document.from_json(getattr(honest, part).body))
    with pytest.raises(VerificationError, match="not signed by the provider"):
        outcome(honest.model_copy(update={part: forged}))


def test_a_rosters_factors_are_those_of_its_largest_group_under_any_label():
    def name(*groups):
        [roster] = outcome(closing(groups, [range(len(groups))])).rosters.values()
        return subject_of(roster).name

    alone = name(group("A", 16, 7))
    assert alone == name(group("Renamed", 30, 7)) == name(group("Thin", 3, 1), group("A", 16, 7))
    assert alone == name(group("Thin", 12, 1), group("A", 9, 7), group("Renamed", 9, 7))
    assert alone != name(group("A", 16, 8))


def test_two_rosters_cannot_have_one_groups_factors():
    with pytest.raises(ProtocolError, match="two labels of one group"):
        outcome(closing([group("A", 15), group("B", 15)], [[0], [1]]))
