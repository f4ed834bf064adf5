"""Signed documents. The signature covers the document's kind and its exact JSON text.

A document names the lowest version that can read it, so older software goes on reading what has not changed.
Whatever else a later version changes, `body` stays a JSON object with `version` in it.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, ClassVar

from cryptography.exceptions import InvalidSignature
from pydantic import AfterValidator, BaseModel, Field, ValidationError

from peerveil.errors import VerificationError
from peerveil.identity.certificates import Holder, Role, read_holder
from peerveil.labels import context
from peerveil.model import Model, optional, refuse_newer

DOCUMENT_VERSION = 3
"""The highest that this software reads. 2: KPIs may have ids. 3: panels, and protected or exact figures."""
_SPARE_CHARACTERS = 200


class Document(Model):
    kind: ClassVar[str]
    version: int = optional(1, ge=1, le=DOCUMENT_VERSION, strict=True)
    """1 is not written, since 0.1.0 knows no such key."""

    def __init_subclass__(cls, kind: str) -> None:
        cls.kind = kind


class _AnyDocument(BaseModel):
    version: object = 1


def _refuse_newer(body: str) -> str:
    """Early, since a newer document may also be signed in a way that this software takes for malformed."""
    with suppress(ValidationError):  # reading the document will say what is wrong
        refuse_newer("A signed document", _AnyDocument.model_validate_json(body).version, DOCUMENT_VERSION)
    return body


# Any constraint makes pydantic refuse text that is not valid Unicode.
Body = Annotated[str, Field(min_length=2), AfterValidator(_refuse_newer)]
SignatureBytes = Annotated[bytes, Field(max_length=64)]
CertificateBytes = Annotated[bytes, Field(max_length=1024)]


class Signed(Model):
    body: Body
    signature: SignatureBytes
    certificate: CertificateBytes

    @property
    def digest(self) -> str:
        return hashlib.sha256(context("document digest", self.certificate, self.body)).hexdigest()


def signed_bytes(kind: str, body: str) -> bytes:
    return context("document", kind, body)


@dataclass(frozen=True)
class Trust:
    """Everything that follows from one authority's root certificate."""

    root: bytes

    def holder(self, certificate: bytes) -> Holder:
        return read_holder(self.root, certificate)

    def check_signature(self, signed: Signed, document: type[Document], signer: Role) -> None:
        holder = self.holder(signed.certificate)
        try:
            if holder.role is not signer:
                raise InvalidSignature
            holder.key.verify(signed.signature, signed_bytes(document.kind, signed.body))
        except InvalidSignature:
            raise VerificationError(
                f"The {document.kind} was not signed by the {signer}, or was changed afterwards, so it is "
                "not used. Tell the operator and the authority."
            ) from None

    def verify[D: Document](self, signed: Signed, document: type[D], signer: Role) -> D:
        self.check_signature(signed, document, signer)
        read = document.from_json(signed.body)
        # Others store and pass on what a member signs, and count on its size.
        if signer is Role.MEMBER and len(signed.body) > len(read.model_dump_json()) + _SPARE_CHARACTERS:
            raise VerificationError(f"The {document.kind} is padded. Send it as compact JSON.")
        return read
