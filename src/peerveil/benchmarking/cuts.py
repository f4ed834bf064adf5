"""Cuts: which ones a member signs, and the rosters that each computing party works out for them.

A cut holds the members of the groups' rosters who signed its value. So no party has a say in it beyond the
list, which both trustees have compared with what the members signed.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice

from peerveil.benchmarking.closing import (
    ListedCut,
    Outcome,
    Roster,
    SkippedCut,
    VerifiedClosing,
    work_out_rosters,
)
from peerveil.benchmarking.release import ALL_MEMBERS, CutName, LeftOut, roster_digest
from peerveil.policy.rules import CUT_DISTANCE, MIN_CUT
from peerveil.programme.programme import Programme
from peerveil.reasons import Cause, Reason


def cuts_of(programme: Programme, criteria: Mapping[str, str]) -> tuple[CutName, ...]:
    """What a member with these criteria is shown, and signs. All members goes without saying."""
    values = (
        (by.criterion.name, by.value_of(criteria.get(by.criterion.name, ""))) for by in programme.cut_by
    )
    return tuple(dict.fromkeys(CutName(criterion=name, value=value) for name, value in values if value))


def work_out(closing: VerifiedClosing, programme: Programme) -> Outcome:
    """The groups' rosters, and then the cuts'. Taken in order, a cut with enough members

    1. shares the computation, and so the draws, of a roster that has just the same members,
    2. is skipped if a roster differs from it by only a few, whom the two together would single out, and
    3. else gets a roster of its own.
    """
    outcome = work_out_rosters(closing, programme.policy.min_roster)
    if not programme.has_cuts:
        return outcome
    rosters, skipped = dict(outcome.rosters), []
    entered = {pseudonym: [roster.digest] for roster in rosters.values() for pseudonym in roster.members}
    for cut, listed in _in_order(closing):
        members = {pseudonym: digest for digest, pseudonym in listed if pseudonym in entered}
        if len(members) < programme.policy.members_for_cuts:
            continue
        digest = roster_digest(programme.digest, outcome.keys.period, members.values())
        if digest not in rosters:
            # A roster that is so close holds at least one of any few members.
            met = dict.fromkeys(chain(*(entered[pseudonym] for pseudonym in islice(members, CUT_DISTANCE))))
            if close := next(
                (rosters[each] for each in met if _are_close(rosters[each], members)), None
            ):  # 2
                skipped.append(
                    SkippedCut(cut, len(members), Reason.of(Cause.TOO_ALIKE, CUT_DISTANCE, close.name))
                )
                continue
            within = frozenset(entered[pseudonym][0] for pseudonym in members)
            rosters[digest] = Roster(digest, (), members, left_out=None, within=within)  # 3
            for pseudonym in members:
                entered[pseudonym].append(digest)
        cuts = {**rosters[digest].cuts, cut: _left_out(closing, listed, len(members))}
        rosters[digest] = replace(rosters[digest], cuts=cuts)  # 1
    return replace(outcome, rosters=rosters, skipped=skipped)


def _in_order(closing: VerifiedClosing) -> Iterator[tuple[CutName, Sequence[tuple[str, str]]]]:
    """All members, then the larger cuts first, each with the digests and pseudonyms that are listed in it."""
    listed = closing.listed()
    yield ALL_MEMBERS, listed
    for each in sorted(closing.cuts, key=lambda each: (-len(each.places), each.cut.key)):
        yield each.cut, [listed[place] for place in each.places]


def _are_close(roster: Roster, members: Mapping[str, str]) -> bool:
    return (
        abs(len(roster.members) - len(members)) < CUT_DISTANCE
        and len(roster.members.keys() ^ members.keys()) < CUT_DISTANCE
    )


def _left_out(closing: VerifiedClosing, listed: Sequence[tuple[str, str]], counted: int) -> LeftOut:
    by_seat = Counter(closing.failures[digest][0] for digest, _ in listed if digest in closing.failures)
    return LeftOut(
        reported=(by_seat[0], by_seat[1], by_seat[2]), no_room=len(listed) - counted - by_seat.total()
    )


def list_cuts(signed: Sequence[Sequence[CutName]]) -> tuple[ListedCut, ...]:
    """For the provider's list, from what each submission signed, in the order of their digests.

    A cut bears the spelling that most of its members signed.
    """
    places: dict[str, list[int]] = defaultdict(list)
    for place, cuts in enumerate(signed):
        for key in {cut.key for cut in cuts}:
            places[key].append(place)
    spelling = {cut.key: cut for cut, _ in reversed(Counter(chain(*signed)).most_common())}
    return tuple(
        ListedCut(cut=spelling[key], places=its) for key, its in sorted(places.items()) if len(its) >= MIN_CUT
    )
