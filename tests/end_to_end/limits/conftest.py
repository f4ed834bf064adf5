import sqlite3
from contextlib import ExitStack, closing

import pytest

from peerveil.provider.api.guards import RateLimit


@pytest.fixture
def unthrottled(monkeypatch):
    monkeypatch.setattr(RateLimit, "spend", lambda self, pseudonym: None)


@pytest.fixture
def checkpoint():
    """Call with a platform on SQLite. Gives a function that takes its databases back to that moment."""
    opened = ExitStack()

    def take(platform):
        copies = []
        for database in (platform.provider.database, platform.authority.ledger):
            with closing(sqlite3.connect(database.file)) as live:
                live.backup(copy := opened.enter_context(closing(sqlite3.connect(":memory:"))))
            copies.append((database.file, copy))

        def go_back():
            for file, copy in copies:
                with closing(sqlite3.connect(file, timeout=60)) as live:
                    live.execute("PRAGMA synchronous=OFF")
                    copy.backup(live)

        return go_back

    yield take
    opened.close()
