"""What the authority decides for everyone, programmes and revocations, and passing it to the provider."""

from sqlalchemy import delete, insert, select

from peerveil.authority.folder import Authority
from peerveil.authority.programme_periods import record_periods
from peerveil.authority.schema import approvals, revocations
from peerveil.errors import RefusedError
from peerveil.identity.revocation import Revocation, Revocations
from peerveil.programme.approval import Approval, approved_programme
from peerveil.programme.programme import Programme
from peerveil.transport.client import Client
from peerveil.transport.member_api import Done
from peerveil.transport.trustee_api import Work

_REVOCATIONS_PER_CALL = 1000


def approve(authority: Authority, programme: Programme) -> None:
    """From now on, periods open with this programme and no other."""
    now = authority.clock()
    signed = authority.signer.sign(Approval.of(programme, now))
    with authority.register.write() as connection:
        connection.execute(delete(approvals).where(approvals.c.digest == programme.digest))
        connection.execute(
            insert(approvals).values(digest=programme.digest, approved_at=now, approval=signed)
        )


def approved_digests(authority: Authority) -> list[str]:
    """Latest last."""
    with authority.register.read() as connection:
        return list(connection.scalars(select(approvals.c.digest).order_by(approvals.c.approved_at)))


def programme_of(authority: Authority, digest: str) -> Programme:
    with authority.register.read() as connection:
        signed = connection.scalar(select(approvals.c.approval).where(approvals.c.digest == digest))
    if signed is None:
        raise RefusedError("The authority has not signed this programme. Send it the file for approval.")
    return approved_programme(authority.trustee.trust, signed, digest)


def publish(authority: Authority, as_worker: bool = False) -> Work:
    """Sends the provider whatever it lacks, and returns its account of the work to do."""
    provider = Client(authority.trustee.provider, authority.trustee, clock=authority.clock)
    work = provider.get("/v1/trustee/work", Work, {"worker": as_worker})
    digests = approved_digests(authority)
    with authority.register.read() as connection:
        if list(work.programmes) != digests:
            for signed in connection.scalars(
                select(approvals.c.approval).order_by(approvals.c.approved_at)
            ).all():
                provider.send("POST", "/v1/trustee/programmes", signed, Done)
        missing = (
            select(revocations).where(revocations.c.number > work.revocations).order_by(revocations.c.number)
        )
        for rows in connection.execute(missing).mappings().partitions(_REVOCATIONS_PER_CALL):
            listed = Revocations(entries=tuple(Revocation(**row) for row in rows))
            provider.send("POST", "/v1/trustee/revocations", listed, Done)
    record_periods(authority, provider)
    return work
