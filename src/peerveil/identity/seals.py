"""Sealing to another party: HPKE (RFC 9180) in base mode, with X25519, HKDF-SHA256 and AES-128-GCM."""

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from peerveil.errors import VerificationError

SEAL_OVERHEAD = 32 + 16
_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_128_GCM)


def seal(secret: bytes, recipient: bytes, purpose: bytes) -> bytes:
    return _SUITE.encrypt(secret, X25519PublicKey.from_public_bytes(recipient), purpose)


class SealingKey:
    def __init__(self, private: bytes) -> None:
        self._key = X25519PrivateKey.from_private_bytes(private)
        self.public = self._key.public_key().public_bytes_raw()

    def unseal(self, sealed: bytes, purpose: bytes) -> bytes:
        try:
            return _SUITE.decrypt(sealed, self._key, purpose)
        except InvalidTag, ValueError:
            raise VerificationError(
                "The seal does not open: it is damaged, or for another member, period or programme. "
                "Submit again while the period is open."
            ) from None
