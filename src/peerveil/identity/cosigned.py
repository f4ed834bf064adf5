"""One body that several parties have signed. Each signature is the one that `Credentials.sign` makes."""

from typing import Self

from pydantic import Field, model_validator

from peerveil.errors import VerificationError
from peerveil.identity.signed import Signed
from peerveil.model import Model


class Signature(Model):
    signature: bytes
    certificate: bytes


class Cosigned(Model):
    body: str
    signatures: tuple[Signature, ...] = Field(min_length=1, max_length=3)

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        _ = self.parts  # the limits of `Signed`, and its refusal of a newer version
        return self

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
        return tuple(Signed(body=self.body, **dict(signature)) for signature in self.signatures)
