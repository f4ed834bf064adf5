"""Taking a platform on SQLite back to an earlier moment, which is quicker than making another."""

import sqlite3
import weakref
from contextlib import closing


def checkpoint(platform, only=()):
    """Gives a function that takes the three parties' databases, or only some, back to now."""
    copies = []
    for database in only or (platform.provider.database, platform.authority.ledger, platform.invited.ledger):
        with closing(sqlite3.connect(database.file)) as live:
            live.backup(copy := sqlite3.connect(":memory:", check_same_thread=False))
        copies.append((database.file, copy))

    def go_back():
        for file, copy in copies:
            with closing(sqlite3.connect(file, timeout=60)) as live:
                live.execute("PRAGMA synchronous=OFF")
                copy.backup(live)

    weakref.finalize(go_back, lambda: [copy.close() for _, copy in copies])
    return go_back
