"""One body that several parties have signed. Each signature is the one that `Credentials.sign` makes."""

from typing import Self

from pydantic import Field

from peerveil.errors import VerificationError
from peerveil.identity.signed import Body, CertificateBytes, SignatureBytes, Signed
from peerveil.model import Model


class Signature(Model):
    signature: SignatureBytes
    certificate: CertificateBytes


class Cosigned(Model):
    body: Body
    signatures: tuple[Signature, ...] = Field(min_length=1, max_length=3)

    @classmethod
    def of(cls, *parts: Signed) -> Self:
        """For a panel's signatures, give them in the order of the seats."""
        if len({part.body for part in parts}) != 1:
            raise VerificationError(
                "The parties signed different texts, so none is used. Tell the operator and the authority."
            )
        signatures = tuple(
            Signature(signature=part.signature, certificate=part.certificate) for part in parts
        )
        return cls(body=parts[0].body, signatures=signatures)

    @property
    def parts(self) -> tuple[Signed, ...]:
        """Not validated again, since a release's body is long."""
        return tuple(Signed.model_construct(body=self.body, **dict(each)) for each in self.signatures)
