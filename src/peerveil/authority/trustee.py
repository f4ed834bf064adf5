"""The trustee that the authority runs. It reads programmes and revocations straight from the register."""

from sqlalchemy import func, select

from peerveil.authority.folder import Authority
from peerveil.authority.publications import approved_digests, programme_of, publish
from peerveil.authority.schema import revocations
from peerveil.programme.programme import Programme
from peerveil.transport.trustee_api import Work
from peerveil.trustee.trustee import Trustee


def trustee_of(authority: Authority) -> Trustee:
    return Trustee(authority.trustee, authority.ledger, _FromRegister(authority), authority.clock)


class _FromRegister:
    def __init__(self, authority: Authority) -> None:
        self._authority = authority

    def programme(self, digest: str) -> Programme:
        return programme_of(self._authority, digest)

    def latest_digest(self) -> str:
        return approved_digests(self._authority)[-1]

    def last_revocation(self) -> int:
        with self._authority.register.read() as connection:
            return connection.scalar(select(func.max(revocations.c.number))) or 0

    def voided_serials(self, up_to: int) -> frozenset[str]:
        voided = revocations.c.voids_submissions & (revocations.c.number <= up_to)
        with self._authority.register.read() as connection:
            return frozenset(connection.scalars(select(revocations.c.serial).where(voided)))

    def publish(self) -> Work:
        return publish(self._authority, as_worker=True)
