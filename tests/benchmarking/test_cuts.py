"""The cuts' rosters follow from the list, and a large one's shares reach the circuit unchanged."""

import errno
import random
from contextlib import closing as closed
from tempfile import SpooledTemporaryFile

import pytest
from support import harness
from support.batches import random_batch, random_kpi, records_of
from support.panel_in_memory import PERIOD, PanelInMemory

from peerveil.benchmarking import held_shares
from peerveil.benchmarking.closing import ListedCut, ListedGroup, verify_closing
from peerveil.benchmarking.cuts import cuts_of, list_cuts, work_out
from peerveil.benchmarking.draws import subject_of
from peerveil.benchmarking.held_shares import HeldShares
from peerveil.benchmarking.release import ALL_MEMBERS, CutName, GroupName
from peerveil.clock import system_clock
from peerveil.errors import InputError, ProtocolError, UnavailableError, VerificationError
from peerveil.identity.certificates import Role
from peerveil.programme.approval import Approval
from peerveil.programme.programme import parse_programme, programme_toml

WORLD = PanelInMemory()
CRITERIA = [
    {"name": "Sector", "boundary": True},
    {"name": "Size", "kind": "band"},
    {"name": "NACE", "kind": "code"},
    {"name": "Staff", "kind": "amount"},
]


def cut(label):
    return CutName(**dict(zip(("criterion", "value"), label.split(": "), strict=True)))


def outcome(groups, cuts, rosters=None, reported=(), programme=WORLD.programme):
    """Members are numbers, and so are their digests. `groups` and `cuts` have those of each label."""
    listed = [
        ListedGroup(
            group=GroupName(id=place, label=label), submissions={f"m{n}": f"{n:064}" for n in numbers}
        )
        for place, (label, numbers) in enumerate(groups.items())
    ]
    documents = WORLD.closing(
        listed,
        rosters or [[place] for place in range(len(groups))],
        [(), [f"{n:064}" for n in reported], ()],
        cuts=tuple(ListedCut(cut=cut(label), places=numbers) for label, numbers in cuts.items()),
    )
    return work_out(verify_closing(WORLD.trust, documents, PERIOD), programme)


def computed(found):
    """For each computation, the names of its releases and its members."""
    return {
        tuple(each.label if each else roster.name for each in roster.subjects): {
            int(m[1:]) for m in roster.members
        }
        for roster in found.rosters.values()
    }


def test_a_cut_needs_20_who_count_and_includes_those_of_a_merged_group():
    groups = {"A": range(30), "B": range(30, 60), "thin": range(60, 66)}
    cuts = {"Size: 1": range(45, 66), "Size: 2": range(20), "Size: 3": range(20, 39)}
    found = outcome(groups, cuts, [[0, 2], [1]], reported=[0, 45])
    assert computed(found) == {
        ("A + thin",): {*range(1, 30), *range(60, 66)},
        ("B",): set(range(30, 60)) - {45},
        ("All members",): set(range(66)) - {0, 45},
        ("Size: 1",): set(range(46, 66)),
    }
    *of_groups, everyone, size = found.rosters.values()
    assert everyone.within == size.within == {roster.digest for roster in of_groups}
    assert (everyone.cuts[ALL_MEMBERS].reported, size.cuts[cut("Size: 1")].reported) == ((0, 2, 0), (0, 1, 0))
    assert len({part for roster in found.rosters.values() for part in subject_of(roster)}) == 8


def test_equal_rosters_are_one_computation():
    cuts = {"Sector: A": range(20), "Size: 1": range(10, 35), "NACE: 1": range(10, 35), "Land: X": range(40)}
    assert list(computed(outcome({"A": range(20), "B": range(20, 40)}, cuts))) == [
        ("A", "Sector: A"),
        ("B",),
        ("All members", "Land: X"),
        ("NACE: 1", "Size: 1"),
    ]


@pytest.mark.parametrize(
    ("members", "close_to"),
    [
        (range(1, 30), "A"),
        (range(4, 30), "A"),
        (range(5, 30), None),
        (range(34), "A"),
        (range(2, 32), "A"),
        (range(2, 33), None),
        (range(4, 70), "All members"),
        (range(16, 55), "Size: 1"),
    ],
)
def test_a_cut_that_differs_from_a_roster_by_fewer_than_five_is_not_computed(members, close_to):
    found = outcome({"A": range(30), "B": range(30, 70)}, {"Sector: X": members, "Size: 1": range(15, 55)})
    assert (("Sector: X",) in computed(found)) == (close_to is None)
    assert [(each.cut.label, each.reason.values[1]) for each in found.skipped] == (
        [("Sector: X", close_to)] if close_to else []
    )


def test_whatever_values_the_provider_shows_no_two_rosters_differ_by_a_few():
    rng, skipped = random.Random(1), 0
    for _ in range(20):
        base = set(rng.choice([range(25), range(50), range(10, 40)]))
        cuts = {f"C{n}: x": sorted(base ^ set(rng.sample(range(50), rng.randrange(6)))) for n in range(4)}
        found = outcome({"A": range(25), "B": range(25, 50)}, cuts)
        rosters, skipped = list(computed(found).values()), skipped + len(found.skipped)
        assert all(len(a ^ b) >= 5 for place, a in enumerate(rosters) for b in rosters[:place])
    assert skipped


def test_whoever_found_no_room_in_a_group_is_in_no_cut():
    found = outcome({"A": range(1000), "thin": range(1000, 1003)}, {}, [[0, 1]])
    assert computed(found) == {("A", "All members"): set(range(1000))}
    assert next(iter(found.rosters.values())).cuts[ALL_MEMBERS].no_room == 3


def test_exact_figures_have_no_cuts_whatever_the_list_says():
    exact = harness.programme(policy={"figures": "exact"})
    found = outcome({"A": range(30), "B": range(30, 60)}, {"Size: 1": range(15, 45)}, programme=exact)
    assert list(computed(found)) == [("A",), ("B",)]


@pytest.mark.parametrize(
    "cuts",
    [
        {"Size: a": [0], "size: A": [1]},
        {"Size: 1": [0, 0]},
        {"Size: 1": [1, 0]},
        {"Size: 1": [-1]},
        {"Size: 1": [30]},
        {": ": [0]},
    ],
)
def test_a_list_is_refused_with_a_cut_or_its_member_twice_or_unknown(cuts):
    with pytest.raises(ProtocolError, match="twice"):
        outcome({"A": range(30)}, cuts)


def test_spellings_are_one_cut_under_the_most_common():
    signed = [[cut("Sector: RETAIL")], [], *[[cut("Sector: Retail"), cut("Size: 1")]] * 19]
    assert list_cuts(signed) == (ListedCut(cut=cut("Sector: Retail"), places=(0, *range(2, 21))),)


@pytest.mark.parametrize(
    ("listed", "labels"),
    [
        (None, ["Sector: Food and drink"]),
        ([], []),
        (["nace:2", "NACE: 3", "Size", "NACE:5"], ["NACE: 47", "NACE: 471"]),
        (["NACE", "NACE:4"], ["NACE: 4711"]),
    ],
)
def test_what_a_member_is_shown_and_signs(listed, labels):
    programme = harness.programme(criteria=CRITERIA, cuts=listed)
    shown = cuts_of(programme, {"Sector": " Food  and drink", "NACE": "47.11; 10.2", "Staff": "5"})
    assert [each.label for each in shown] == labels
    assert parse_programme(programme_toml(programme)) == programme
    approval = Approval.of(programme, system_clock())
    assert (approval.version, b'"cuts"' in approval.to_json()) == (
        (1, False) if listed is None else (3, True)
    )


@pytest.mark.parametrize(
    ("listed", "changes", "message"),
    [
        ('["Sector", "Size", "NACE:1", "NACE:2", "NACE:3"]', {}, "at most 4"),
        ('["Region"]', {}, "'Region' is not among the criteria, which are: Sector, Size"),
        ('["Staff"]', {}, "'Staff' is an amount"),
        ('["Size:2"]', {}, "only a code has levels"),
        ('["Sector", "sector"]', {}, "listed twice"),
        ('["Sector"]', {"policy": {"figures": "exact"}}, 'none under figures = "exact"'),
        ('["Sector"]', {"protocol": "members"}, 'none under protocol = "members"'),
    ],
)
def test_a_programme_is_refused_with_these_cuts(listed, changes, message):
    rest = programme_toml(harness.programme(criteria=CRITERIA, **changes))
    with pytest.raises(InputError, match=f"cuts: .*{message}"):
        parse_programme(f"cuts = {listed}\n{rest}")


@pytest.mark.parametrize("labels", [["Region: North"], ["Sector: A", "Sector: B"], ["Sector: "], [": "]])
def test_no_party_takes_a_submission_with_cuts_beyond_the_programmes(labels):
    member = WORLD.certified(Role.MEMBER, "example")
    with pytest.raises(VerificationError, match="cuts that the programme does not have"):
        WORLD.validator(1).check(member.sign(WORLD.submission(member, cuts=list(map(cut, labels)))))


def test_shares_beyond_the_memory_come_back_as_records_of_some_kpis_and_lie_encrypted(monkeypatch):
    rng = random.Random(2)
    kpis = [random_kpi(rng, f"KPI {n}") for n in range(75)]
    batch = random_batch(rng, kpis, [9, 9])  # each roster stands for one of the two shares
    monkeypatch.setattr(held_shares, "MOST_BYTES", 100)
    with closed(HeldShares(kpis, 9)) as held:
        shares = list(zip(*records_of(kpis, batch), strict=True))
        held.add(shares[:5])
        held.add(shares[5:])
        held._runs[0].file.seek(0)
        assert shares[0][0][:16] not in held._runs[0].file.read()
        runs = list(held.runs())
    assert [some for some, _ in runs] == [kpis[:32], kpis[32:64], kpis[64:]]
    for start, (some, found) in zip((0, 32, 64), runs, strict=True):
        expected = records_of(some, [columns[start : start + 32] for columns in batch])
        assert found == list(zip(*expected, strict=True))


def test_a_full_disk_is_named_and_halts_nothing(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(SpooledTemporaryFile, "write", full)
    with closed(HeldShares(WORLD.programme.kpis, 1)) as held, pytest.raises(UnavailableError, match="TMPDIR"):
        held.add([(bytes(3), bytes(3))])
