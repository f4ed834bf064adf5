"""What members ask the authority itself under the `members` protocol."""

from fastapi import APIRouter
from sqlalchemy import select

from peerveil.authority.folder import Authority
from peerveil.authority.programme_periods import check_period, unrecorded
from peerveil.authority.publications import publish
from peerveil.authority.schema import revocations
from peerveil.transport.authority_api import RevokedSerials
from peerveil.transport.member_api import Done


def router(authority: Authority) -> APIRouter:
    routes = APIRouter(prefix="/v1")

    @routes.get("/revocations")
    def list_revoked() -> RevokedSerials:
        """An agent refuses a roster that holds one of these."""
        query = select(revocations.c.serial).where(revocations.c.voids_submissions)
        with authority.register.read() as connection:
            return RevokedSerials(serials=frozenset(connection.scalars(query)))

    @routes.get("/programmes/{digest}/periods/{period}")
    def confirm_period(digest: str, period: str) -> Done:
        """Refuses unless the period may run, or may have run, under this programme and with no trustee."""
        if digest in unrecorded(authority):  # the provider was away at the approval, or 0.1.0 made it
            publish(authority)
        check_period(authority, digest, period)
        return Done()

    return routes
