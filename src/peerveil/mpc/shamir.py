"""Shamir's secret sharing (1979) of 32-byte secrets, in the field of the first prime above 2^256.

A secret is the value at 0 of a random polynomial, and the holder at place i gets its value at i + 1.
"""

import secrets
from collections.abc import Sequence
from math import prod

from peerveil.errors import ProtocolError

PRIME = 2**256 + 297
SECRET_BYTES, SHARE_BYTES = 32, 33


def split(secret: bytes, threshold: int, holders: int) -> list[bytes]:
    highest_first = [*(secrets.randbelow(PRIME) for _ in range(threshold - 1)), int.from_bytes(secret)]
    shares = []
    for point in range(1, holders + 1):
        value = 0
        for coefficient in highest_first:
            value = (value * point + coefficient) % PRIME
        shares.append(value.to_bytes(SHARE_BYTES))
    return shares


class Combiner:
    """Rebuilds any number of secrets from the shares of the same holders."""

    def __init__(self, places: Sequence[int], threshold: int) -> None:
        # Too few shares would give a wrong secret, and nothing would show it.
        if len(set(places)) != len(places) or len(places) < threshold:
            raise ProtocolError(f"A secret needs shares from {threshold} different holders.")
        points = [place + 1 for place in places]
        product = prod(points)
        self._weights = [
            product
            * pow(point * prod(other - point for other in points if other != point), -1, PRIME)
            % PRIME
            for point in points
        ]

    def combine(self, shares: Sequence[bytes]) -> bytes:
        terms = zip(self._weights, shares, strict=True)
        secret = sum(weight * int.from_bytes(share) for weight, share in terms) % PRIME
        if secret >> 8 * SECRET_BYTES:
            raise ProtocolError("The shares do not belong to one secret.")
        return secret.to_bytes(SECRET_BYTES)


def pieces(data: bytes, size: int, count: int) -> list[bytes]:
    """Shares, or envelopes of them, that were sent one after the other."""
    if len(data) != size * count:
        raise ProtocolError(f"A message has {len(data)} bytes where {size * count} were due.")
    return [data[start : start + size] for start in range(0, len(data), size)]
