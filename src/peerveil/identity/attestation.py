"""The authority's word that a company made a statement. It shows the company's name and not its pseudonym."""

import hashlib

from pydantic import Field

from peerveil.errors import ProtocolError, VerificationError
from peerveil.identity.certificates import Role
from peerveil.identity.signed import Document, Signed, Trust


class Statement(Document, kind="statement"):
    """A member signs this for the authority alone."""

    digest: str = Field(pattern=r"^[0-9a-f]{64}$")

    @classmethod
    def of(cls, statement: bytes) -> Statement:
        return cls(digest=hashlib.sha256(statement).hexdigest())


class Attestation(Statement, kind="voucher"):
    company: str


def check_attestation(trust: Trust, company: str, statement: bytes, attestation: bytes) -> None:
    try:
        attested = trust.verify(Signed.from_json(attestation), Attestation, Role.AUTHORITY)
    except ProtocolError:
        raise VerificationError("The authority's attestation is malformed.") from None
    if (attested.company, attested.digest) != (company, Statement.of(statement).digest):
        raise VerificationError("The authority attested another company or another statement.")
