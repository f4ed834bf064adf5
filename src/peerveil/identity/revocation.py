"""Revocations, as the authority's trustee signs them for the other two parties."""

from pydantic import Field

from peerveil.identity.signed import Document
from peerveil.model import Model, Text


class Revocation(Model):
    number: int = Field(ge=1, lt=2**53)
    """Rises with time, so that an authority restored from a backup reuses none."""
    serial: Text
    voids_submissions: bool
    """False where the certificate was merely replaced."""


class Revocations(Document, kind="revocations"):
    """A stretch of the authority's list, which only ever grows."""

    after: int = Field(ge=0, lt=2**53)
    """Nothing between this number and the last entry is left out, so a reader notices a missing stretch."""
    entries: tuple[Revocation, ...] = Field(min_length=1)
