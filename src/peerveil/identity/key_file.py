"""The key file: a member's credentials under a passphrase, to carry between browsers and the command line.

PBKDF2-HMAC-SHA256 is the only password hash that WebCrypto has. Its key encrypts with AES-256-GCM.
"""

import secrets
import unicodedata
from pathlib import Path
from typing import Annotated, Literal, Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.pbkdf2 import PBKDF2HMAC
from pydantic import Field, ValidationError

from peerveil.errors import InputError, VerificationError
from peerveil.identity.credentials import ENCRYPTION_OVERHEAD, Credentials
from peerveil.labels import context
from peerveil.model import Model, not_newer

ITERATIONS = 600_000
"""OWASP's count."""
MAX_ITERATIONS = 10_000_000
MIN_PASSPHRASE = 12
MAX_BYTES = 64 * 1024
_SALT, _NONCE = 16, 12
_PURPOSE = context("key file")


class KeyFile(Model):
    format: Annotated[Literal[1], not_newer("The key file")]
    iterations: int = Field(ge=ITERATIONS, le=MAX_ITERATIONS)
    salt: bytes = Field(min_length=_SALT, max_length=_SALT)
    locked: bytes = Field(min_length=ENCRYPTION_OVERHEAD)
    """The nonce, then the encrypted JSON of the credentials."""

    @classmethod
    def encrypt(cls, credentials: Credentials, passphrase: str) -> Self:
        if len(passphrase) < MIN_PASSPHRASE:
            raise InputError(
                f"The passphrase needs {MIN_PASSPHRASE} characters or more. Four unrelated words do well."
            )
        salt, nonce = secrets.token_bytes(_SALT), secrets.token_bytes(_NONCE)
        encrypted = _cipher(passphrase, salt, ITERATIONS).encrypt(nonce, credentials.to_json(), _PURPOSE)
        return cls(format=1, iterations=ITERATIONS, salt=salt, locked=nonce + encrypted)

    @classmethod
    def load(cls, path: Path) -> Self:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_BYTES)
        try:
            return cls.model_validate_json(text)
        except ValidationError:
            raise InputError(
                f"{path} is not a Peerveil key file, or it is damaged. "
                "Name the file that was saved on joining."
            ) from None

    def decrypt(self, passphrase: str) -> Credentials:
        cipher = _cipher(passphrase, self.salt, self.iterations)
        try:
            return Credentials.from_json(cipher.decrypt(self.locked[:_NONCE], self.locked[_NONCE:], _PURPOSE))
        except InvalidTag:
            raise VerificationError(
                "The passphrase does not open this key file. "
                "Try again, or ask the authority for a new invitation."
            ) from None


def _cipher(passphrase: str, salt: bytes, iterations: int) -> AESGCM:
    # Keyboards differ in how they compose an accented letter.
    typed = unicodedata.normalize("NFKC", passphrase).encode()
    return AESGCM(PBKDF2HMAC(SHA256(), 32, salt, iterations).derive(typed))
