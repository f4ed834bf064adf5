"""Invitations, and the exchange in which one becomes a certificate."""

import base64
import hashlib
import re
from typing import Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import Field

from peerveil.errors import InputError, VerificationError
from peerveil.identity.certificates import Role
from peerveil.identity.credentials import public_key
from peerveil.identity.signed import Document, Signed
from peerveil.labels import context
from peerveil.model import Model

SECRET_SIZE = 16
_FINGERPRINT_SIZE = 32
_LINK = re.compile(r"(?P<provider>https?://[^/#]+)/join#(?P<token>[\w-]{70,})", re.ASCII)


class Invitation(Model):
    provider: str
    authority: str
    root_fingerprint: str
    secret: bytes = Field(repr=False)

    @property
    def link(self) -> str:
        """Browsers do not send what follows "#", so the secret never reaches the provider."""
        token = self.secret + bytes.fromhex(self.root_fingerprint) + self.authority.encode()
        return f"{self.provider}/join#{base64.urlsafe_b64encode(token).decode().rstrip('=')}"

    @property
    def name(self) -> str:
        """Tells it from others, and gives nothing of the secret away."""
        return hashlib.sha256(context("invitation name", self.secret)).hexdigest()[:16]

    @classmethod
    def from_link(cls, link: str) -> Self:
        # Mail programs wrap long links and put them in brackets.
        match = _LINK.fullmatch("".join(link.split()).strip("<>\"'"))
        try:
            if not match:
                raise ValueError
            token = base64.urlsafe_b64decode(match["token"] + "==")
            split = SECRET_SIZE + _FINGERPRINT_SIZE
            return cls(
                provider=match["provider"],
                authority=token[split:].decode(),
                root_fingerprint=token[SECRET_SIZE:split].hex(),
                secret=token[:SECRET_SIZE],
            )
        except ValueError:
            raise InputError(
                "That is not a whole invitation. Copy the full link from the authority's message, in quotes."
            ) from None


class Enrolment(Model):
    """A request for a certificate, with proof that the sender holds the key."""

    secret: bytes = Field(repr=False, max_length=SECRET_SIZE)
    key: bytes = Field(min_length=32, max_length=32)
    proof: bytes = Field(max_length=64)
    role: Role
    pseudonym: str | None = None
    """Of the credentials that this will replace.

    With `role`, it keeps a mix-up from using up the invitation.
    """

    @classmethod
    def create(cls, invitation: Invitation, key: bytes, role: Role, pseudonym: str | None) -> Self:
        proof = Ed25519PrivateKey.from_private_bytes(key).sign(context("enrolment", invitation.secret))
        return cls(secret=invitation.secret, key=public_key(key), proof=proof, role=role, pseudonym=pseudonym)

    def check_proof(self) -> None:
        try:
            Ed25519PublicKey.from_public_bytes(self.key).verify(self.proof, context("enrolment", self.secret))
        except InvalidSignature:
            raise VerificationError(
                "The request is not signed by the key that it names. Join again."
            ) from None


class Introduction(Document, kind="introduction"):
    """Tells the provider, and nobody else, which listed company a pseudonym is.

    An invited trustee gets one with the name under which it was invited.
    """

    pseudonym: str
    company: str


class Enrolled(Model):
    root: bytes
    certificate: bytes
    introduction: Signed | None
