"""The three keys behind all draws, one for each share. They outlast restores, new certificates and trustees.

Whoever could have them replaced could average the draws away, so they stand while any two parties keep them.
docs/engine.md has the argument.
"""

import hashlib
from collections import Counter
from contextlib import AbstractContextManager
from typing import Protocol

from pydantic import Field

from peerveil.identity.credentials import Credentials
from peerveil.labels import context
from peerveil.model import Model
from peerveil.mpc.links import SEATS, Links, failed_check

_HASH = 32


class LastingKeys(Model):
    held: tuple[bytes, bytes] = Field(repr=False)
    """The one that this party has in common with the previous seat, and with the next."""
    fingerprint: bytes
    """Of all three."""

    @property
    def for_draws(self) -> list[bytes]:
        """Each depends on all three, or a party that changed its own would know how every draw had moved."""
        return [_hash(context("draw key", key, self.fingerprint)) for key in self.held]


class KeyKeeper(Protocol):
    def lock(self) -> AbstractContextManager[object]:
        """Keeps all other workers of this party waiting. What was stored is on disk when it ends."""

    def load(self) -> LastingKeys | None:
        """Like `store`, it fails if the lock has been lost."""

    def store(self, keys: LastingKeys) -> None: ...


def settle_keys(links: Links, party: Credentials, keeper: KeyKeeper) -> LastingKeys:
    """A party settles for one batch at a time, or a cheater could have two batches swap its keys."""
    if links.seat > 0:  # locks are taken in the order of the seats, so no two batches wait for each other
        links.previous.receive()
    with keeper.lock():
        if links.seat < SEATS - 1:
            links.next.send(b"")
        return _settle(links, party, keeper)


def _settle(links: Links, party: Credentials, keeper: KeyKeeper) -> LastingKeys:
    """1. Each party names the keys that it keeps. Those that two name stand.
    2. A party that names others, or none, is handed its two. If none stand, each makes one.
    3. Each share's two holders show the same hash, and the hashes are those of the standing keys.
    4. All three have seen the same, and keep it before anything is drawn.
    """
    kept = keeper.load()
    named = links.exchange(kept.fingerprint if kept else b"")  # 1
    # All three hold their locks by now, unless one lapsed in the wait. What that party named may be stale.
    kept = keeper.load()
    standing = next((each for each, count in Counter(named).items() if each and count > 1), None)

    if standing is None:  # 2
        # Not random, so that a party restored from before its first batch makes the same.
        own = party.derive(context("lasting key"))
        links.previous.send(own)
        held = own, links.next.receive()
    elif kept and kept.fingerprint == standing:
        held = kept.held
        for key, seat in zip(held, ((links.seat - 1) % SEATS, (links.seat + 1) % SEATS), strict=True):
            if named[seat] != standing:
                links.to(seat).send(key)
    else:
        held = links.previous.receive(), links.next.receive()

    hashes = links.exchange(b"".join(_hash(context("lasting key hash", key)) for key in held))  # 3
    fingerprint = _hash(context("lasting keys", *hashes))
    paired = all(hashes[seat - 1][_HASH:] == hashes[seat][:_HASH] for seat in range(SEATS))
    if not paired or standing not in (None, fingerprint) or set(links.exchange(fingerprint)) != {fingerprint}:
        raise failed_check("they do not hold the same lasting keys")

    settled = LastingKeys(held=held, fingerprint=fingerprint)
    if settled != kept:  # 4
        keeper.store(settled)
    return settled


def _hash(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
