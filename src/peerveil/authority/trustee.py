"""The trustee that the authority runs. It reads programmes and revocations straight from the register."""

from peerveil.authority.folder import Authority
from peerveil.authority.publications import RegisterPublications
from peerveil.trustee.trustee import Trustee


def trustee_of(authority: Authority) -> Trustee:
    publications = RegisterPublications(authority)
    return Trustee(authority.trustee, authority.ledger, publications, authority.clock, lambda: authority.name)
