"""Secure aggregation that survives drop-outs (Bonawitz et al., CCS 2017, figure 4).

    1. advertise   each peer makes a cipher key, a mask key and a self seed
    2. share       it splits the mask key and the self seed among all peers, encrypted to each
    3. mask        it sends its values under the masks of `masking`, with those who shared
    4. unmask      for each peer it reveals one share: of the self seed if that peer's values arrived,
                   and of the mask key if they did not. Both together would expose the values.

A server that cheats could name other survivors to each peer. The paper spends a round on that, in which peers
sign the list. Here the fourth reply is encrypted instead, and opens only with a threshold of replies to the
same lists: see `consistency`.

Peers are known by their place in one list of keys, which the caller must have authenticated.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pydantic import Field

from peerveil.errors import ProtocolError, RefusedError
from peerveil.labels import context
from peerveil.model import Model
from peerveil.mpc import consistency, masking
from peerveil.mpc.masking import Masker, MaskKey, Ring, new_seed
from peerveil.mpc.shamir import SHARE_BYTES, Combiner, pieces, split

ENVELOPE_BYTES = 2 * SHARE_BYTES + 16


def threshold(peers: int) -> int:
    """Over two thirds. Any two sets of this size share more than a third, and so one honest peer."""
    return 2 * peers // 3 + 1


class PublicKeys(NamedTuple):
    cipher: bytes
    mask: bytes


class Secrets(Model):
    """Good for one run. The caller must see to it that each round is answered once."""

    cipher_key: bytes = Field(repr=False)
    mask_key: bytes = Field(repr=False)
    self_seed: bytes = Field(repr=False)

    @classmethod
    def fresh(cls) -> Self:
        return cls(cipher_key=new_seed(), mask_key=new_seed(), self_seed=new_seed())

    @cached_property
    def public(self) -> PublicKeys:
        return PublicKeys(MaskKey(self.cipher_key).public, MaskKey(self.mask_key).public)


class Peer:
    def __init__(self, secrets: Secrets, keys: Sequence[PublicKeys], run: bytes) -> None:
        """`run` is a `labels.context` that names this run and its list of keys."""
        if len({key for pair in keys for key in pair}) != 2 * len(keys):
            raise RefusedError("The roster holds one key twice.")
        if secrets.public not in keys:
            raise RefusedError("The roster does not hold this member's keys.")
        self._secrets, self._keys, self._run = secrets, keys, run
        self._place, self._threshold = keys.index(secrets.public), threshold(len(keys))

    def share(self) -> bytes:
        """An envelope for each peer, itself included."""
        holders = len(self._keys)
        of_key = split(self._secrets.mask_key, self._threshold, holders)
        of_seed = split(self._secrets.self_seed, self._threshold, holders)
        return b"".join(
            self._ciphers[peer].encrypt(_nonce(self._place, peer), of_key[peer] + of_seed[peer], None)
            for peer in range(holders)
        )

    def mask(
        self, senders: Sequence[int], envelopes: bytes, vectors: Sequence[tuple[Ring, Sequence[int]]]
    ) -> bytes:
        self._open(senders, envelopes)
        others = [self._keys[peer].mask for peer in senders if peer != self._place]
        masker = Masker(MaskKey(self._secrets.mask_key), others, self._run, self._secrets.self_seed)
        return b"".join(masker.mask(ring, values, use) for use, (ring, values) in enumerate(vectors))

    def reveal(
        self, senders: Sequence[int], envelopes: bytes, survivors: Collection[int], dropped: Collection[int]
    ) -> bytes:
        """One share for each sender, in their order, of use only if a threshold got the same lists."""
        if set(survivors) & set(dropped):
            raise RefusedError(
                "The provider asks for both secrets of one peer, which would expose its answers."
            )
        if sorted([*survivors, *dropped]) != list(senders) or self._place not in survivors:
            raise RefusedError("The survivors and drop-outs are not the members that this one masked with.")
        if len(survivors) < self._threshold:
            raise RefusedError(
                f"Only {len(survivors)} members are left, and unmasking needs {self._threshold}."
            )
        held = zip(senders, self._open(senders, envelopes), strict=True)
        shares = b"".join(
            both[SHARE_BYTES:] if peer in survivors else both[:SHARE_BYTES] for peer, both in held
        )
        lists = (b"".join(peer.to_bytes(2) for peer in sorted(each)) for each in (survivors, dropped))
        key, purpose = MaskKey(self._secrets.cipher_key), context("unmasking pad", self._run, *lists)
        pair_keys = {peer: key.agree(self._keys[peer].cipher, purpose) for peer in survivors}
        return consistency.lock(shares, self._place, pair_keys, self._threshold)

    def _open(self, senders: Sequence[int], envelopes: bytes) -> list[bytes]:
        if list(senders) != sorted(set(senders) & set(range(len(self._keys)))) or self._place not in senders:
            raise ProtocolError("The list of those who shared their secrets does not fit the roster.")
        if len(senders) < self._threshold:
            raise RefusedError(
                f"Only {len(senders)} members shared their secrets, and {self._threshold} must."
            )
        try:
            return [
                self._ciphers[peer].decrypt(_nonce(peer, self._place), envelope, None)
                for peer, envelope in zip(
                    senders, pieces(envelopes, ENVELOPE_BYTES, len(senders)), strict=True
                )
            ]
        except InvalidTag:
            raise ProtocolError("A peer's envelope does not open.") from None

    @cached_property
    def _ciphers(self) -> list[AESGCM]:
        key, purpose = MaskKey(self._secrets.cipher_key), context("share envelope", self._run)
        return [AESGCM(key.agree(peer.cipher, purpose)) for peer in self._keys]


def deliver(envelopes: Mapping[int, bytes], recipient: int) -> bytes:
    """From what each sender shared, the envelopes for one peer."""
    start = recipient * ENVELOPE_BYTES
    return b"".join(envelopes[sender][start : start + ENVELOPE_BYTES] for sender in sorted(envelopes))


def reveal_size(senders: int, survivors: int) -> int:
    return consistency.locked_size(senders * SHARE_BYTES, survivors)


def recover(
    keys: Sequence[PublicKeys],
    run: bytes,
    rings: Sequence[Ring],
    senders: Sequence[int],
    masked: Mapping[int, bytes],
    revealed: Mapping[int, bytes],
) -> list[list[int]]:
    """The server's last step: for each ring, the sum of the values behind `masked`."""
    needed = threshold(len(keys))
    opened = consistency.unlock(revealed, masked, needed)
    combiner = Combiner(list(opened), needed)
    shares = zip(*(pieces(reply, SHARE_BYTES, len(senders)) for reply in opened.values()), strict=True)
    rebuilt = dict(zip(senders, map(combiner.combine, shares), strict=True))
    dropped = {peer: MaskKey(secret) for peer, secret in rebuilt.items() if peer not in masked}
    if any(key.public != keys[peer].mask for peer, key in dropped.items()):
        raise ProtocolError("The shares of a drop-out's key do not give the key that it advertised.")

    sums, start = [], 0
    for use, ring in enumerate(rings):
        vectors = {
            keys[peer].mask: vector[start : start + ring.vector_bytes] for peer, vector in masked.items()
        }
        seeds = (rebuilt[peer] for peer in masked)
        sums.append(masking.unmask(ring, vectors, run, self_seeds=seeds, dropped=dropped.values(), use=use))
        start += ring.vector_bytes
    return sums


def _nonce(sender: int, recipient: int) -> bytes:
    # Two peers share one key and send one envelope each way, so the direction makes the nonce unique.
    return sender.to_bytes(6) + recipient.to_bytes(6)
