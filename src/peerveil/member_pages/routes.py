"""The member's pages. They are the same for everyone: what is private is filled in by the browser."""

from collections.abc import Awaitable, Callable

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from sqlalchemy import Connection

from peerveil.benchmarking.protocols import TRUSTEE, protocol_of
from peerveil.member_pages.rules import browser_rules
from peerveil.policy.rules import Policy
from peerveil.programme.programme import Programme
from peerveil.web.rendering import security_headers, template_environment
from peerveil.web.service import service_of

PAGES = {"/": "home", "/join": "join", "/answers": "answers", "/report": "report", "/company": "company"}
"""Each has a template in templates/, and a script in browser/member."""
_templates = template_environment(__package__)


def page_router(latest_programme: Callable[[Connection], Programme | None]) -> APIRouter:
    pages = APIRouter(include_in_schema=False)
    for path, page in PAGES.items():
        pages.add_api_route(path, _shell(page), name=f"{page}_page")

    @pages.get("/privacy")
    def privacy_page(request: Request) -> Response:
        service = service_of(request)
        with service.database.read() as connection:
            programme = latest_programme(connection)
        return _render(
            request,
            "privacy",
            protocol=protocol_of(programme) if programme else TRUSTEE,
            policy=programme.policy if programme else Policy(),
            authority=service.credentials.authority,
        )

    return pages


def _shell(page: str) -> Callable[[Request], Awaitable[Response]]:
    async def show(request: Request) -> Response:
        return _render(request, page, page=page, rules=browser_rules(service_of(request).credentials))

    return show


def _render(request: Request, template: str, **context: object) -> HTMLResponse:
    page = _templates.get_template(f"{template}.html").render(context, request=request)
    return HTMLResponse(page, headers=security_headers(request))
