"""Vetted companies, their invitations, and the certificates that those become."""

import hashlib
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from peerveil.authority.folder import Authority
from peerveil.authority.schema import companies, invitations, invited_trustees, revocations
from peerveil.errors import NotFoundError, RefusedError
from peerveil.identity.certificates import Role, fingerprint, issue
from peerveil.identity.invitation import SECRET_SIZE, Enrolled, Enrolment, Introduction, Invitation
from peerveil.spreadsheets.member_list import Company
from peerveil.spreadsheets.same_company import Known, KnownCompanies, kept_contact
from peerveil.storage.names import tidy_name
from peerveil.storage.records import fetch_all, fetch_first, select_fields

LIFETIME = timedelta(days=180)
_PROVIDER = "provider"  # its pseudonym


@dataclass(frozen=True)
class IssuedInvitation:
    id: str
    name: str
    contact: str
    link: str


@dataclass(frozen=True, slots=True)
class _Company:
    pseudonym: str
    id: str
    name: str
    contact: str
    revoked: bool


@dataclass(frozen=True, slots=True)
class _Invitation:
    pseudonym: str
    expires: datetime
    certificate: bytes | None
    company: str | None
    name: str
    as_trustee: bool

    @property
    def role(self) -> Role:
        if self.as_trustee:
            return Role.INVITED_TRUSTEE
        return Role.PROVIDER if self.pseudonym == _PROVIDER else Role.MEMBER


_COMPANIES = select_fields(_Company, companies).where(companies.c.id.is_not(None))


def invite(
    authority: Authority,
    listed: Sequence[Company],
    again: bool = False,
    deliver: Callable[[Sequence[IssuedInvitation]], None] = lambda letters: None,
) -> list[IssuedInvitation]:
    """Invites the companies that are new, or with `again` all that have not joined. It updates the others.

    Only hashes of the secrets are kept, so nothing is recorded unless `deliver` has succeeded.
    """
    with authority.register.write() as connection:
        known = {row.id: row for row in fetch_all(connection, _Company, _COMPANIES)}
        joined = set(
            connection.scalars(select(invitations.c.pseudonym).where(invitations.c.certificate.is_not(None)))
        )
        new, edited, invited = [], [], {}
        for company_id, company in zip(_known(connection).match(listed), listed, strict=True):
            old = known.get(company_id)
            pseudonym = old.pseudonym if old else secrets.token_hex(16)
            contact = kept_contact(old.contact if old else "", company.contact)
            row = {"name": company.name, "contact": contact}
            if old is None:
                new.append({"pseudonym": pseudonym, "id": company_id, **row})
            elif (company.name, contact) != (old.name, old.contact):
                edited.append({"company": company_id, **row})
            if old is None or (again and not old.revoked and pseudonym not in joined):
                invited[pseudonym] = company_id, company.name, contact
        if new:
            connection.execute(insert(companies), new)
        if edited:
            connection.execute(update(companies).where(companies.c.id == bindparam("company")), edited)
        links = _write_invitations(authority, connection, list(invited))
        letters = [IssuedInvitation(*to, link) for to, link in zip(invited.values(), links, strict=True)]
        deliver(letters)
    return letters


def invite_provider(authority: Authority) -> str:
    with authority.register.write() as connection:
        if not connection.scalar(select(companies.c.pseudonym).where(companies.c.pseudonym == _PROVIDER)):
            connection.execute(insert(companies).values(pseudonym=_PROVIDER, name="The provider", contact=""))
        return _write_invitations(authority, connection, [_PROVIDER])[0]


def invite_trustee(authority: Authority, name: str | None = None) -> str:
    """Each invitation stands alone. Of those who join, the operator confirms one."""
    pseudonym, name = secrets.token_hex(16), tidy_name(name) or ""
    with authority.register.write() as connection:
        connection.execute(insert(companies).values(pseudonym=pseudonym, name=name, contact=""))
        connection.execute(insert(invited_trustees).values(pseudonym=pseudonym, invited_at=authority.clock()))
        return _write_invitations(authority, connection, [pseudonym])[0]


def reissue(authority: Authority, company_id: str, stolen: bool = False) -> IssuedInvitation:
    """A new invitation under the same pseudonym. The old key works until it is used, unless it was stolen."""
    with authority.register.write() as connection:
        company = _find(connection, company_id)
        _cancel_unused(connection, company.pseudonym)
        if stolen:
            _revoke_certificates(authority, connection, company.pseudonym, voids_submissions=True)
        connection.execute(update(companies).where(companies.c.id == company.id).values(revoked=False))
        [link] = _write_invitations(authority, connection, [company.pseudonym])
    return IssuedInvitation(company.id, company.name, company.contact, link)


def revoke(authority: Authority, company_id: str) -> str:
    """Ends a company's part: its keys stop working, and its submissions to open periods are left out."""
    with authority.register.write() as connection:
        company = _find(connection, company_id)
        _cancel_unused(connection, company.pseudonym)
        _revoke_certificates(authority, connection, company.pseudonym, voids_submissions=True)
        connection.execute(update(companies).where(companies.c.id == company.id).values(revoked=True))
    return company.name


def revoke_certificate(
    authority: Authority, connection: Connection, certificate: bytes, voids_submissions: bool
) -> None:
    last = connection.scalar(select(func.max(revocations.c.number))) or 0
    connection.execute(
        insert(revocations).values(
            number=max(last + 1, round(1000 * authority.clock().timestamp())),
            serial=authority.trustee.trust.holder(certificate).serial,
            voids_submissions=voids_submissions,
        )
    )


def redeem(authority: Authority, request: Enrolment) -> Enrolled:
    request.check_proof()
    now, secret_hash = authority.clock(), _hash(request.secret)
    with authority.register.write() as connection:
        query = (
            select_fields(
                _Invitation,
                invitations,
                companies,
                company=companies.c.id,
                as_trustee=invited_trustees.c.pseudonym.is_not(None),
            )
            .select_from(invitations.join(companies).outerjoin(invited_trustees))
            .where(invitations.c.secret_hash == secret_hash)
        )
        invitation = fetch_first(connection, _Invitation, query)
        if invitation is None:
            raise RefusedError(
                "This invitation is unknown, or a later one replaced it. Ask the authority for a new one."
            )
        role = invitation.role
        if role is not request.role:
            invited = "trustee" if invitation.as_trustee else role
            raise RefusedError(f"This invitation is for a {invited}. Use it with `peerveil {invited} join`.")
        if request.pseudonym not in (None, invitation.pseudonym):
            raise RefusedError(
                "This invitation is for another company than the one whose key is kept here. "
                "Join in a new place."
            )
        certificate = invitation.certificate
        if certificate is None:
            if now > invitation.expires:
                raise RefusedError("This invitation has expired. Ask the authority for a new one.")
            _revoke_certificates(authority, connection, invitation.pseudonym, voids_submissions=False)
            certificate = issue(authority.root_key, request.key, role, invitation.pseudonym, now)
            connection.execute(
                update(invitations)
                .where(invitations.c.secret_hash == secret_hash)
                .values(certificate=certificate)
            )
            _cancel_unused(connection, invitation.pseudonym)
        elif authority.trustee.trust.holder(certificate).key.public_bytes_raw() != request.key:
            if invitation.as_trustee:
                raise RefusedError(
                    "This invitation has been used. If your organisation used it, go on in that folder; "
                    "if not, tell the authority, and ask for a new one."
                )
            raise RefusedError(
                "This invitation has been used. If a colleague used it, ask for their key file; "
                "if nobody in your company did, ask the authority to reissue it as stolen."
            )
    introduction = None
    if known_as := invitation.name if invitation.as_trustee else invitation.company:
        introduction = authority.signer.sign(Introduction(pseudonym=invitation.pseudonym, company=known_as))
    return Enrolled(root=authority.trustee.root, certificate=certificate, introduction=introduction)


def _hash(secret: bytes) -> bytes:
    return hashlib.sha256(secret).digest()


def _write_invitations(authority: Authority, connection: Connection, pseudonyms: Sequence[str]) -> list[str]:
    platform, expires = authority.trustee, authority.clock() + LIFETIME
    rows, links = [], []
    for pseudonym in pseudonyms:
        invitation = Invitation(
            provider=platform.provider,
            authority=platform.authority,
            root_fingerprint=fingerprint(platform.root),
            secret=secrets.token_bytes(SECRET_SIZE),
        )
        rows.append({"secret_hash": _hash(invitation.secret), "pseudonym": pseudonym, "expires": expires})
        links.append(invitation.link)
    if rows:
        connection.execute(insert(invitations), rows)
    return links


def _known(connection: Connection) -> KnownCompanies:
    query = select(companies.c.id, companies.c.name, ~companies.c.revoked).where(companies.c.id.is_not(None))
    return KnownCompanies(map(Known._make, connection.execute(query)))


def _find(connection: Connection, company_id: str) -> _Company:
    stored = _known(connection).stored_id(company_id)
    company = fetch_first(connection, _Company, _COMPANIES.where(companies.c.id == stored))
    if company is None:
        raise NotFoundError(
            f"No company has the id {company_id!r}. "
            "Use the id from the member list, which is its name if the "
            "list has no id column."
        )
    return company


def _cancel_unused(connection: Connection, pseudonym: str) -> None:
    connection.execute(
        delete(invitations).where(invitations.c.pseudonym == pseudonym, invitations.c.certificate.is_(None))
    )


def _revoke_certificates(
    authority: Authority, connection: Connection, pseudonym: str, voids_submissions: bool
) -> None:
    issued = select(invitations.c.certificate).where(
        invitations.c.pseudonym == pseudonym, invitations.c.certificate.is_not(None)
    )
    for certificate in connection.scalars(issued).all():
        revoke_certificate(authority, connection, certificate, voids_submissions)
