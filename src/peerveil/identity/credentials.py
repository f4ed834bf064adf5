"""One party's key, its certificate, and whom it trusts."""

import secrets
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from pydantic import Field, ValidationError

from peerveil.errors import InputError, StateError, VerificationError
from peerveil.files import create_private
from peerveil.identity.certificates import Holder
from peerveil.identity.signed import Document, Signed, Trust, signed_bytes
from peerveil.labels import context
from peerveil.model import Model, not_newer

_NONCE = 12
ENCRYPTION_OVERHEAD = _NONCE + 16


def new_key() -> bytes:
    return secrets.token_bytes(32)


def public_key(key: bytes) -> bytes:
    return Ed25519PrivateKey.from_private_bytes(key).public_key().public_bytes_raw()


class Credentials(Model):
    format: Annotated[Literal[1], not_newer("The credentials file")] = 1
    provider: str
    authority: str
    root: bytes
    certificate: bytes
    key: bytes = Field(repr=False, min_length=32, max_length=32)
    former_keys: tuple[bytes, ...] = Field(default=(), repr=False)
    """Kept after a reissue, only to decrypt what they encrypted."""
    introduction: Signed | None = None
    invitation: str = ""
    """A hash of the invitation used, so that joining twice with it changes nothing."""

    @classmethod
    def load(
        cls,
        path: Path,
        if_missing: str,
        if_damaged: str = "Put back a copy, or ask the authority to reissue.",
    ) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            raise StateError(f"There is no {path}. {if_missing}") from None
        except ValidationError:
            raise InputError(f"{path} is damaged. {if_damaged}") from None

    def save_new(self, path: Path) -> None:
        create_private(path, self.to_json())

    @property
    def trust(self) -> Trust:
        return Trust(self.root)

    @property
    def holder(self) -> Holder:
        return self.trust.holder(self.certificate)

    @cached_property
    def signing_key(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(self.key)

    def sign(self, document: Document) -> Signed:
        body = document.model_dump_json()
        signature = self.signing_key.sign(signed_bytes(document.kind, body))
        return Signed(body=body, signature=signature, certificate=self.certificate)

    def derive(self, purpose: bytes) -> bytes:
        return _derive(self.key, purpose)

    def encrypt(self, secret: bytes, purpose: bytes) -> bytes:
        """Seal something to oneself."""
        nonce = secrets.token_bytes(_NONCE)
        return nonce + _cipher(self.key).encrypt(nonce, secret, purpose)

    def decrypt(self, encrypted: bytes, purpose: bytes) -> bytes:
        for key in (self.key, *self.former_keys):
            try:
                return _cipher(key).decrypt(encrypted[:_NONCE], encrypted[_NONCE:], purpose)
            except InvalidTag, ValueError:
                continue
        raise VerificationError("This was encrypted with another key. Use the folder that holds that key.")


def _cipher(key: bytes) -> AESGCM:
    return AESGCM(_derive(key, context("lock key")))


def _derive(key: bytes, purpose: bytes) -> bytes:
    return HKDF(SHA256(), 32, salt=None, info=purpose).derive(key)
