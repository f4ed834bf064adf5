"""The panel, and confirming the invited trustee."""

from typing import Annotated

from fastapi import Form, Request, Response

from peerveil.model import Text
from peerveil.provider.api.guards import provider_of
from peerveil.provider.status import panel_status
from peerveil.provider.store import trustees
from peerveil.web.routing import console_router, done, link, session_of, show

router = console_router()


@router.get("/panel")
def panel_page(request: Request) -> Response:
    provider = provider_of(request)
    with provider.database.read() as connection:
        return show(request, "panel", panel=panel_status(provider, connection))


@router.post("/panel/trustee")
def confirm_trustee(
    request: Request, fingerprint: Annotated[Text, Form()], restart_period: Annotated[bool, Form()] = False
) -> Response:
    name = trustees.confirm(provider_of(request), fingerprint, restart_period, session_of(request).actor)
    return done(request, f"Confirmed {name} as the invited trustee.", link("/panel"))
