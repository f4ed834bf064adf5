import threading

import harness
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select, text, update

from peerveil.authority import tables as authority_tables
from peerveil.authority.folder import Authority
from peerveil.authority.trustee import Trustee
from peerveil.errors import InputError, StateError
from peerveil.provider import tables as provider_tables
from peerveil.provider.folder import MIGRATIONS
from peerveil.provider.hub import Hub
from peerveil.storage.database import Database


def test_the_migrations_build_the_tables_that_the_code_declares(platform_on_either):
    platform = platform_on_either
    for database, metadata in (
        (platform.hub.database, provider_tables.metadata),
        (platform.authority.register, authority_tables.register),
        (platform.authority.ledger, authority_tables.ledger),
    ):

        def is_ours(name, kind, _parents, metadata=metadata, shared=platform.database):
            return kind != "table" or (name in metadata.tables if shared else not name.endswith("_version"))

        with database.read() as connection:
            context = MigrationContext.configure(connection, opts={"include_name": is_ours})
            assert compare_metadata(context, metadata) == []


def test_writers_take_turns_and_a_failed_one_leaves_nothing(platform_on_either):
    hubs = [platform_on_either.hub, Hub(platform_on_either.hub.folder, platform_on_either.database)]
    counter = provider_tables.platform.c.directory_version

    def count_up(hub):
        for _ in range(20):
            with hub.database.write() as connection:
                connection.execute(
                    update(counter.table).values({counter: connection.scalar(select(counter)) + 1})
                )

    threads = [threading.Thread(target=count_up, args=(hub,)) for hub in hubs * 2]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    with pytest.raises(ZeroDivisionError), hubs[0].database.write() as connection:
        connection.execute(update(counter.table).values({counter: 0}))
        raise ZeroDivisionError
    with hubs[1].database.read() as connection:
        assert connection.scalar(select(counter)) == 80
    hubs[1].database.close()


def test_a_database_from_a_later_version_is_left_alone(platform):
    with platform.hub.database.write() as connection:
        connection.execute(text("UPDATE provider_version SET version_num = '9999'"))
    with pytest.raises(StateError, match="later version"):
        Hub(platform.hub.folder)


def test_a_lost_ledger_is_never_replaced_by_an_empty_one(tmp_path):
    Authority.create(tmp_path, "http://127.0.0.1:1", "http://127.0.0.1:2").close()
    (tmp_path / "ledger.db").unlink()
    with pytest.raises(StateError, match="ledger database is missing"):
        Trustee(Authority(tmp_path))


def test_only_a_postgresql_url_is_taken(platform):
    with pytest.raises(InputError, match="postgresql://"):
        Hub(platform.hub.folder, "mysql://example.com/peerveil")


def test_a_lax_postgresql_server_is_overruled(postgresql):
    lax = Database("provider", MIGRATIONS, postgresql, create=True)
    with lax.write() as connection:
        for setting in ("synchronous_commit = off", "default_transaction_isolation = 'repeatable read'"):
            connection.execute(text(f"ALTER DATABASE {lax.engine.url.database} SET {setting}"))
    lax.engine.dispose()
    with lax.write() as connection:
        shown = [
            connection.scalar(text(f"SHOW {name}"))
            for name in ("synchronous_commit", "transaction_isolation")
        ]
    lax.close()
    assert shown == ["on", "read committed"]


def test_a_purge_that_meets_a_long_reader_comes_back_later(tmp_path):
    database, log = (
        Database("provider", MIGRATIONS, tmp_path / "data.db", create=True),
        tmp_path / "data.db-wal",
    )
    with database.snapshot() as reading:
        reading.execute(text("SELECT * FROM members")).all()
        database.purge()
        assert log.stat().st_size > 0
    harness.eventually(lambda: log.stat().st_size == 0)
    database.close()


def test_a_damaged_database_is_named(tmp_path):
    (tmp_path / "data.db").write_bytes(b"\xff" * 4096)
    with pytest.raises(StateError, match="provider database is damaged"):
        Database("provider", MIGRATIONS, tmp_path / "data.db")
