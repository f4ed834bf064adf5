"""Attesting a member's name, so that the parties to a clustering job need not see its certificate."""

from sqlalchemy import select

from peerveil.authority.folder import Authority
from peerveil.authority.schema import companies, revocations
from peerveil.errors import RefusedError
from peerveil.identity.attestation import Attestation, Statement
from peerveil.identity.certificates import Role
from peerveil.identity.signed import Signed


def attest(authority: Authority, signed: Signed) -> Signed:
    trust = authority.trustee.trust
    statement, holder = trust.verify(signed, Statement, Role.MEMBER), trust.holder(signed.certificate)
    holder.check_unexpired(authority.clock())
    with authority.register.read() as connection:
        revoked = connection.scalar(
            select(revocations.c.number).where(revocations.c.serial == holder.serial).limit(1)
        )
        company = connection.scalar(select(companies.c.id).where(companies.c.pseudonym == holder.pseudonym))
    if revoked or company is None:
        raise RefusedError(
            "This key has been revoked or replaced. Use the new key, or ask the authority to reissue."
        )
    return authority.signer.sign(Attestation(digest=statement.digest, company=company))
