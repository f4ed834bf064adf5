"""The panel: the three organisations that compute, each in a seat that only its role can fill."""

import hashlib
from enum import IntEnum
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator, Field

from peerveil.errors import RefusedError, VerificationError
from peerveil.identity.certificates import Role
from peerveil.identity.cosigned import Cosigned
from peerveil.identity.signed import CertificateBytes, Document, Signed, Trust
from peerveil.labels import context
from peerveil.model import Model

LONGEST_NAME = 200


def check_name(name: str) -> str:
    """Members judge a party by its name, so nothing in it may be hidden or turn the text around."""
    # Persian and Indic scripts need the two joiners.
    if not (name.strip() and len(name) <= LONGEST_NAME and name.translate(_JOINERS).isprintable()):
        raise ValueError(f"an organisation's name is one line of 1 to {LONGEST_NAME} visible characters")
    return name


_JOINERS = dict.fromkeys((0x200C, 0x200D))
OrganisationName = Annotated[str, AfterValidator(check_name)]


class Seat(IntEnum):
    """Also the party's index in a computation."""

    PROVIDER = 0
    AUTHORITY_TRUSTEE = 1
    INVITED_TRUSTEE = 2

    @property
    def role(self) -> Role:
        return (Role.PROVIDER, Role.TRUSTEE, Role.INVITED_TRUSTEE)[self]

    @property
    def title(self) -> str:
        return ("the provider", "the authority's trustee", "the invited trustee")[self]


class Party(Model):
    name: OrganisationName
    certificate: CertificateBytes


class Panel(Document, kind="panel"):
    number: int = Field(ge=1, lt=2**31)
    """Rises with each change of a seat."""
    seats: tuple[Party, Party, Party]

    @property
    def digest(self) -> str:
        parts = [part for party in self.seats for part in (party.name.encode(), party.certificate)]
        return hashlib.sha256(context("panel digest", str(self.number), *parts)).hexdigest()

    @property
    def certificates(self) -> tuple[bytes, ...]:
        return tuple(party.certificate for party in self.seats)

    def seat_of(self, certificate: bytes) -> Seat:
        if certificate not in self.certificates:
            raise RefusedError(
                f"This key has no seat on panel {self.number}. `peerveil trustee status` says why."
            )
        return Seat(self.certificates.index(certificate))

    def describe(self, seat: int) -> str:
        return f"{Seat(seat).title} ({self.seats[seat].name})"

    def check_seats(self, trust: Trust) -> None:
        holders = [trust.holder(certificate) for certificate in self.certificates]
        if [holder.role for holder in holders] != [seat.role for seat in Seat]:
            raise VerificationError(
                "The panel does not seat the provider, the authority's trustee and an invited trustee, "
                "so it is not used. Tell the operator and the authority."
            )
        if len({holder.key.public_bytes_raw() for holder in holders}) < len(Seat):
            raise VerificationError(
                "The panel seats one key twice, so it is not used. Tell the operator and the authority."
            )

    def verify_from[D: Document](self, seat: int, trust: Trust, signed: Signed, document: type[D]) -> D:
        """The document, if the party in that seat signed it."""
        self._check_signature(seat, trust, signed, document)
        return document.from_json(signed.body)

    def verify_from_all[D: Document](self, trust: Trust, cosigned: Cosigned, document: type[D]) -> D:
        """The document, if it bears the three signatures in the order of the seats."""
        self.check_signatures(trust, cosigned, document)
        return document.from_json(cosigned.body)

    def check_signatures(self, trust: Trust, cosigned: Cosigned, document: type[Document]) -> None:
        if len(cosigned.signatures) != len(Seat):
            raise VerificationError(
                f"The {document.kind} lacks the signature of one of the three organisations, so it is not "
                "used. Tell the operator and the authority."
            )
        for seat, part in enumerate(cosigned.parts):
            self._check_signature(seat, trust, part, document)

    def _check_signature(self, seat: int, trust: Trust, signed: Signed, document: type[Document]) -> None:
        if signed.certificate != self.seats[seat].certificate:
            raise VerificationError(
                f"The {document.kind} was not signed by {self.describe(seat)}, so it is not used. "
                "Tell the operator and the authority."
            )
        trust.check_signature(signed, document, Seat(seat).role)


class Panels(Model):
    panels: tuple[Cosigned, ...]
    """Every complete panel, the current one last."""


@lru_cache(maxsize=32)
def verify_panel(trust: Trust, cosigned: Cosigned) -> Panel:
    """Revocation is not checked: a replaced panel still answers for its releases."""
    panel = Panel.from_json(cosigned.body)
    panel.check_seats(trust)
    return panel.verify_from_all(trust, cosigned, Panel)
