"""Replies that open only if a threshold of peers were asked the same question.

This does the work of the ConsistencyCheck round of Bonawitz et al. without the round. docs/protocols.md has
the argument. Each pair of peers has a key that is derived from the question, and from it a pad each way.

    u's reply =  for each peer v:  (v's Shamir share of k) XOR pad(u, v)
                 for each peer v:  pad(v, u)
                 the message, encrypted with a fresh key k

So v's reply uncovers one share of u's key, if v was asked what u was. Otherwise their pads are unrelated.
"""

from collections.abc import Collection, Mapping

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDFExpand

from peerveil.errors import ProtocolError
from peerveil.mpc.masking import new_seed
from peerveil.mpc.shamir import SHARE_BYTES, Combiner, pieces, split

_NONCE = bytes(12)  # each key encrypts one message
_TAG_BYTES = 16


def lock(message: bytes, place: int, pair_keys: Mapping[int, bytes], threshold: int) -> bytes:
    """`pair_keys` are by place, this peer's own included. The caller must answer one question, once."""
    key, peers = new_seed(), sorted(pair_keys)
    shares = split(key, threshold, peers[-1] + 1)
    covered = (_xor(shares[peer], _pad(pair_keys[peer], place, peer)) for peer in peers)
    pads = (_pad(pair_keys[peer], peer, place) for peer in peers)
    return b"".join([*covered, *pads, AESGCM(key).encrypt(_NONCE, message, None)])


def locked_size(message: int, peers: int) -> int:
    return 2 * peers * SHARE_BYTES + message + _TAG_BYTES


def unlock(replies: Mapping[int, bytes], peers: Collection[int], threshold: int) -> dict[int, bytes]:
    """The messages in the first `threshold` replies, by place."""
    helpers, count = list(replies)[:threshold], len(peers)
    combiner, start = Combiner(helpers, threshold), 2 * count * SHARE_BYTES
    index = {peer: position for position, peer in enumerate(sorted(peers))}
    parts = {helper: pieces(replies[helper][:start], SHARE_BYTES, 2 * count) for helper in helpers}
    messages = {}
    for owner in helpers:
        shares = [_xor(parts[owner][index[each]], parts[each][count + index[owner]]) for each in helpers]
        try:
            messages[owner] = AESGCM(combiner.combine(shares)).decrypt(_NONCE, replies[owner][start:], None)
        except InvalidTag, ProtocolError:
            raise ProtocolError(
                "The replies do not open each other, so one is damaged or answers another question."
            ) from None
    return messages


def _pad(pair_key: bytes, owner: int, holder: int) -> bytes:
    return HKDFExpand(SHA256(), SHARE_BYTES, owner.to_bytes(2) + holder.to_bytes(2)).derive(pair_key)


def _xor(left: bytes, right: bytes) -> bytes:
    return (int.from_bytes(left) ^ int.from_bytes(right)).to_bytes(SHARE_BYTES)
