"""Runs both computing parties as threads, and records what they open."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from queue import SimpleQueue
from unittest.mock import patch

from peerveil.errors import UnavailableError
from peerveil.mpc.channel import MAX_MESSAGE
from peerveil.mpc.session import Session


class MemoryChannel:
    """`flights` is the longest chain of messages, each sent after the one before arrived, that ends here."""

    def __init__(self, inbox, outbox):
        self.inbox, self.outbox = inbox, outbox
        self.flights = 0
        self.received = []

    def send(self, message):
        assert type(message) is bytes and len(message) <= MAX_MESSAGE
        self.outbox.put((self.flights + 1, message))

    def receive(self):
        flights, message = self.inbox.get(timeout=120)
        if message is None:
            raise UnavailableError("The other party has stopped.")
        self.flights = max(self.flights, flights)
        self.received.append(message)
        return message


def run_both(work):
    """The results of `work(party, channel)` for parties 0 and 1."""
    queues = SimpleQueue(), SimpleQueue()

    def run(party):
        try:
            return work(party, MemoryChannel(queues[party], queues[1 - party]))
        finally:
            queues[1 - party].put((0, None))

    with ThreadPoolExecutor(2) as pool:
        futures = [pool.submit(run, party) for party in (0, 1)]
    errors = [future.exception() for future in futures if future.exception()]
    if errors:
        raise min(errors, key=lambda error: isinstance(error, UnavailableError))
    return [future.result() for future in futures]


@contextmanager
def recorded_openings():
    """For each party, by (roster's index in its batch, KPI's name), the (name, integer) opened, in order."""
    openings = defaultdict(list), defaultdict(list)
    original = Session.open

    def record(session, shares, bits):
        values = original(session, shares, bits)
        for (roster, kpi, name), value in values.items():
            openings[session.party][roster, kpi].append((name, value))
        return values

    with patch.object(Session, "open", record):
        yield openings
