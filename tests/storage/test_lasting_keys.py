"""A batch that waits for the lock, or has lost it, changes nothing and holds up nothing."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text
from support.panel_in_memory import PanelInMemory
from support.three_parties import outcomes

from peerveil.benchmarking.lasting_keys import LastingKeys, settle_keys
from peerveil.errors import UnavailableError
from peerveil.storage import database as databases
from peerveil.storage.database import Database
from peerveil.storage.lasting_keys import StoredKeys
from peerveil.trustee.schema import lasting_keys
from peerveil.trustee.trustee import MIGRATIONS

PARTIES = PanelInMemory().parties
OLD, NEW = (LastingKeys(held=(bytes([n]) * 32,) * 2, fingerprint=bytes([n]) * 32) for n in (1, 2))


@pytest.fixture
def keeper_in(tmp_path):
    opened = []

    def make(url=None, seat=0):
        (folder := tmp_path / str(seat)).mkdir()
        opened.append(Database("ledger", MIGRATIONS, url or folder / "ledger.db", create=True))
        return StoredKeys(opened[-1], lasting_keys, PARTIES[seat])

    yield make
    for database in opened:
        database.close()


def replace(keeper, keys):
    """As another batch does."""

    def store():
        with keeper.lock():
            keeper.store(keys)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(store).result()


def test_a_silent_holder_is_evicted_and_can_store_nothing(keeper_in, postgresql, monkeypatch):
    keeper = keeper_in(postgresql)
    monkeypatch.setattr(databases, "_IDLE_SECONDS", 1)
    with pytest.raises(UnavailableError, match="cannot be used now"), keeper.lock():
        replace(keeper, NEW)
        keeper.store(OLD)
    assert keeper.load() == NEW


def test_a_party_that_has_lost_its_lock_hands_nobody_the_keys_that_it_named(keeper_in, postgresql):
    """Seat 1 holds seat 2 back until then, and names the same stale keys."""
    keepers = [keeper_in(postgresql), keeper_in(seat=1), keeper_in(seat=2)]

    def work(links):
        return settle_keys(links, PARTIES[links.seat], keepers[links.seat])

    def evict(sender, recipient, message):
        if (sender, recipient) == (0, 2) and message == first[0].fingerprint:
            with keepers[0].database.read() as connection:
                connection.execute(
                    text(
                        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
                        "WHERE datname = current_database() AND state = 'idle in transaction'"
                    )
                )
        return message

    first = outcomes(work)
    replace(keepers[2], NEW)
    assert isinstance(outcomes(work, alter=evict)[0], UnavailableError)
    assert keepers[2].load() == NEW


def test_the_wait_for_the_lock_ends(keeper_in, either_database, monkeypatch):
    keeper = keeper_in(either_database)
    monkeypatch.setattr(databases, "_LOCK_SECONDS", 0.1)
    with keeper.lock(), pytest.raises(UnavailableError, match="Another worker has held"):
        replace(keeper, NEW)
    assert keeper.load() is None
