"""One party can neither learn the lasting keys nor have them changed."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import permutations

import pytest
from support.panel_in_memory import PanelInMemory
from support.three_parties import outcomes, run_three

from peerveil.benchmarking.lasting_keys import LastingKeys, settle_keys
from peerveil.errors import CheatingError
from peerveil.identity.panel import Seat

WORLD = PanelInMemory()


class Keeper:
    def __init__(self, keys=None):
        self.keys, self._lock = keys, threading.Lock()

    def lock(self):
        return self._lock

    def load(self):
        return self.keys

    def store(self, keys):
        self.keys = keys


class Parties:
    def __init__(self):
        self.credentials, self.keepers = list(WORLD.parties), [Keeper() for _ in Seat]

    def work(self, links):
        return settle_keys(links, self.credentials[links.seat], self.keepers[links.seat])

    def replace(self, seat):
        self.credentials[seat], self.keepers[seat] = WORLD.certified(Seat(seat).role, "new"), Keeper()

    @property
    def kept(self):
        return [keeper.keys for keeper in self.keepers]


@pytest.fixture
def parties():
    return Parties()


def test_each_key_has_two_holders_and_a_start_from_nothing_makes_the_same(parties):
    first = run_three(parties.work)
    assert first == parties.kept == run_three(parties.work) == run_three(Parties().work)
    assert [keys.for_draws[1] for keys in first] == [first[seat].for_draws[0] for seat in (1, 2, 0)]
    assert len({key for keys in first for key in keys.for_draws}) == 3


def test_the_keys_outlast_all_three_parties_and_nobody_is_sent_the_third(parties):
    received = [b"", b"", b""]

    def note(sender, recipient, message):
        received[recipient] += message
        return message

    first = run_three(parties.work, alter=note)
    for seat in Seat:
        parties.replace(seat)
        assert run_three(parties.work, alter=note) == first == parties.kept
    for seat in Seat:
        assert first[seat].held[1] in received[seat]
        assert first[seat - 1].held[0] not in received[seat]


@pytest.mark.parametrize("seat", Seat)
def test_a_party_that_names_other_keys_is_handed_the_standing_ones(parties, seat):
    first = run_three(parties.work)
    parties.keepers[seat].keys = LastingKeys(held=(bytes(32), bytes(32)), fingerprint=bytes(32))
    assert run_three(parties.work) == first == parties.kept


@pytest.mark.parametrize(("cheater", "newcomer"), list(permutations(Seat, 2)))
def test_a_party_hands_a_newcomer_another_key(parties, cheater, newcomer):
    first = run_three(parties.work)
    parties.replace(newcomer)
    held = list(first[cheater].held)
    held[newcomer == (cheater + 1) % 3] = bytes(32)
    parties.keepers[cheater].keys = first[cheater].model_copy(update={"held": tuple(held)})
    assert [type(result) for result in outcomes(parties.work)] == [CheatingError] * 3
    [other] = set(Seat) - {cheater, newcomer}
    assert (parties.kept[newcomer], parties.kept[other]) == (None, first[other])


@pytest.mark.parametrize("begun", [False, True])
@pytest.mark.parametrize(("cheater", "victim"), list(permutations(Seat, 2)))
def test_whichever_message_a_party_changes_the_others_keep_no_false_key(cheater, victim, begun):
    true = run_three(Parties().work)
    for place in range(3):
        parties, sent = Parties(), []
        if begun:
            run_three(parties.work)

        def alter(sender, recipient, message, place=place, sent=sent):
            if (sender, recipient) != (cheater, victim) or not message:
                return message
            sent.append(message)
            return message[::-1] if len(sent) == place + 1 else message

        results = outcomes(parties.work, alter=alter)
        assert isinstance(results[victim], CheatingError) == (place < len(sent))
        for seat in set(Seat) - {cheater}:
            assert parties.kept[seat] in ([true[seat]] if begun else [None, true[seat]])


@pytest.mark.parametrize("cheater", Seat)
def test_a_party_has_two_batches_at_once_swap_the_keys_of_the_others(parties, cheater):
    """A first batch that broke off can leave them with different keys. It names each in one batch."""
    first, other = run_three(Parties().work), Parties()
    other.replace(cheater)
    second = run_three(other.work)
    both_loaded = threading.Barrier(4)

    class Slow(Keeper):
        def load(self):
            keys = self.keys
            with suppress(threading.BrokenBarrierError):
                both_loaded.wait(timeout=0.3)
            return keys

    honest = {
        seat: Slow(keys[seat]) for seat, keys in zip(set(Seat) - {cheater}, (first, second), strict=True)
    }

    def batch(named):
        keepers = honest | {cheater: Keeper(named[cheater])}
        return run_three(lambda links: settle_keys(links, WORLD.parties[links.seat], keepers[links.seat]))

    with ThreadPoolExecutor(2) as pool:
        one, two = pool.map(batch, (first, second))
    assert one == two
    assert all(keeper.keys == one[seat] for seat, keeper in honest.items())


def test_many_batches_at_once_do_not_wait_for_each_other(parties):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda _: run_three(parties.work), range(40))) == [parties.kept] * 40


def test_after_two_losses_at_once_every_draw_is_new(parties):
    first = run_three(parties.work)
    parties.replace(Seat.AUTHORITY_TRUSTEE)
    parties.keepers[Seat.INVITED_TRUSTEE].keys = None
    second = run_three(parties.work)
    assert second == parties.kept
    assert second[2].held == first[2].held
    assert not {*second[2].for_draws} & {*first[2].for_draws}
