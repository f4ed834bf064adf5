"""The authority's server. It turns invitations into certificates, and attests parties to a job."""

from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware

from peerveil.authority.attestation import attest
from peerveil.authority.folder import Authority
from peerveil.authority.invitations import redeem
from peerveil.identity.invitation import Enrolled, Enrolment
from peerveil.identity.signed import Signed
from peerveil.transport.server import create_server


def create_app(authority: Authority) -> FastAPI:
    _ = authority.root_key, authority.signer  # a missing key is told now, and not to the first member
    app = create_server("Peerveil authority", authority.register.check)
    # The provider's page calls from the member's browser, so that the secret goes here directly.
    app.add_middleware(CORSMiddleware, allow_origins=[authority.trustee.provider], allow_methods=["POST"])

    @app.post("/v1/certificates")
    def redeem_invitation(request: Enrolment) -> Enrolled:
        """Use an invitation. Asked again for the same key, it gives the same certificate."""
        return redeem(authority, request)

    @app.post("/v1/vouchers")
    def attest_statement(statement: Signed) -> Signed:
        """Say which company signed a statement, without showing its certificate."""
        return attest(authority, statement)

    return app
