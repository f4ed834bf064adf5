"""The distributed zero-knowledge proof that a party's AND messages were right. docs/engine.md argues it.

The prover's left verifier is the previous party, and holds a, c and e. Its right verifier is the next, and
holds b, d and f. The claim is ab + cd = e + f for every gate.

1. The verifiers draw a seed for each challenge. The right one sends the prover their hashes. The left one
   gets all of the prover's messages, and sends each seed only when the message before it has arrived.
2. The first seed gives the weights. The claim becomes <u, v> = s, where the left verifier knows u, the right
   one v, and each a share of s.
3. The prover shares the matrix M[k, l] = sum of u[8j + k] v[8j + l], but for M[0, 0]. The verifiers take
   that entry from the claim, which is the trace of M.
4. A challenge (A, B) folds each eight entries of u by A, and of v by B. The claim becomes A'MB. Back to 3.
5. When one entry is left, the right verifier sends its v and its share of s, and the left one checks uv = s.
   Each vector holds a random mask by then.

Every party takes all three roles at once.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from peerveil.labels import context
from peerveil.mpc.field import Elements, dot, fold, zeros
from peerveil.mpc.keystream import Keystream, derive
from peerveil.mpc.links import Rotation, failed_check
from peerveil.mpc.witness import Vector, fold_count, matrix


class Gates(NamedTuple):
    """What one party holds of some ANDs x y. The engine logs them in bytes, and the proof takes words."""

    x_own: NDArray[Any]
    x_next: NDArray[Any]
    y_own: NDArray[Any]
    y_next: NDArray[Any]
    e: NDArray[Any]
    """For the next party's proof."""
    f: NDArray[Any]
    """For the previous party's proof."""


@dataclass(frozen=True, repr=False)
class Neighbour:
    key: bytes
    """Known to this party and that neighbour alone, and used for one proof."""
    towards: Rotation


def prove_and_verify(gates: Gates, previous: Neighbour, next: Neighbour) -> Iterator[None]:
    """Yields wherever it would wait for a message. Raises if the next party's proof fails."""
    folds = fold_count(len(gates.e))
    # With the party beyond the prover: as left verifier that is the previous one, as right verifier the next.
    left_seeds, right_seeds = (
        [derive(side.key, "challenge", step) for step in range(1 + folds)] for side in (previous, next)
    )
    hashes = previous.towards.send(b"".join(map(_hash, right_seeds[:folds])))  # 1
    awaited_seed = next.towards.send(left_seeds[0])
    left = _Verifier(_left_vector(gates.x_next, gates.y_next, left_seeds[0], next.key), gates.e)  # 2
    right = _Verifier(_right_vector(gates.y_own, gates.x_own, previous.key), gates.f, right_seeds[0])
    own_shares, right_shares = (Keystream(derive(side.key, "matrix")) for side in (next, previous))
    yield

    for step in range(folds):
        seed = awaited_seed()
        if _hash(seed) != hashes()[32 * step : 32 * (step + 1)]:
            raise failed_check("the two verifiers gave different challenges")
        if step == 0:
            u = _left_vector(gates.x_own, gates.y_own, seed, previous.key)
            v = _right_vector(gates.y_next, gates.x_next, next.key)
            del gates  # the vectors let go of the rows after two folds
        else:
            for vector, factors in zip((u, v), _challenge(seed), strict=True):
                vector.fold(factors)
        awaited_share = previous.towards.send((matrix(u, v)[1:] ^ own_shares.words(63)).tobytes())  # 3
        a, b = _challenge(right_seeds[step + 1])
        right.fold(right_shares.words(63), a, b, by=b)  # 4
        yield

        share = np.frombuffer(awaited_share(), np.uint64)
        if step + 1 < folds:  # the prover has no use for the last
            awaited_seed = next.towards.send(left_seeds[step + 1])
        else:
            awaited_end = next.towards.send(right.result().tobytes())
        a, b = _challenge(left_seeds[step + 1])
        left.fold(share, a, b, by=a)
        yield

    (u_end, left_claim), (v_end, right_claim) = left.result(), np.frombuffer(awaited_end(), np.uint64)  # 5
    if dot(_alone(u_end), _alone(v_end)) != left_claim ^ right_claim:
        raise failed_check("the proof of a party's multiplications does not hold")


class _Verifier:
    """One of the two vectors, and a share of the claim."""

    def __init__(self, vector: Vector, targets: Elements, seed: bytes = b"") -> None:
        self._vector = vector
        self._claim = dot(_weights(seed, targets) if vector.weights is None else vector.weights, targets)

    def fold(self, share: Elements, a: Elements, b: Elements, by: Elements) -> None:
        first = np.bitwise_xor.reduce(share[8::9], initial=self._claim)
        self._claim = dot(a, fold(np.concatenate(([first], share)), b))
        self._vector.fold(by)

    def result(self) -> Elements:
        return np.array([self._vector.last(), self._claim], np.uint64)


def _left_vector(a: Elements, c: Elements, seed: bytes, key: bytes) -> Vector:
    return Vector((a, c), _weights(seed, a), _mask(key, 0))


def _right_vector(b: Elements, d: Elements, key: bytes) -> Vector:
    return Vector((b, d), None, _mask(key, 1))


def _weights(seed: bytes, row: Elements) -> Elements:
    return Keystream(derive(seed, "weights")).words(len(row))


def _mask(key: bytes, place: int) -> Elements:
    """(m, 0) for u and (0, m') for v, which leave the inner product as it is."""
    mask = np.zeros(2, np.uint64)
    mask[place] = int.from_bytes(derive(key, "mask", place)[:8])
    return mask


def _challenge(seed: bytes) -> Elements:
    """None is zero, which would drop a mask. A verifier draws the key, and might have searched for one."""
    drawn = Keystream(derive(seed, "factors")).words(32)
    factors: Elements = drawn[drawn != 0][:16]
    return factors.reshape(2, 8)


def _hash(seed: bytes) -> bytes:
    return hashlib.sha256(context("challenge hash", seed)).digest()


def _alone(element: np.uint64) -> Elements:
    vector = zeros(1)
    vector[0] = element
    return vector
