"""Random bytes that all holders of a key draw alike."""

import hmac

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from peerveil.labels import context

KEY_SIZE = 32
SPARE = 16
"""Bytes that `fill` needs after those that it writes."""
_ZEROS = memoryview(bytes(2**16))


def derive(key: bytes, *purpose: str | int) -> bytes:
    return hmac.digest(key, context("engine key", *map(str, purpose)), "sha256")


class Keystream:
    """AES-128 in counter mode. A key serves one stream, so the counter starts at zero."""

    def __init__(self, key: bytes) -> None:
        self._cipher = Cipher(algorithms.AES(key[:16]), modes.CTR(bytes(16))).encryptor()

    def fill(self, out: NDArray[np.uint8], size: int) -> None:
        for start in range(0, size, len(_ZEROS)):
            self._cipher.update_into(_ZEROS[: size - start], out.data[start:])

    def words(self, count: int) -> NDArray[np.uint64]:
        out = np.empty(8 * count + SPARE, np.uint8)
        self.fill(out, 8 * count)
        return out[:-SPARE].view(np.uint64)
