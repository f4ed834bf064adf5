"""The member's pages. They are the same for everyone: what is private is filled in by the browser."""

from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from starlette.staticfiles import StaticFiles

from peerveil.policy.rules import Policy
from peerveil.provider.routes.guards import hub_of
from peerveil.provider.web import member_routes
from peerveil.provider.web.rendering import render
from peerveil.provider.web.rules import browser_rules

PAGES = {"/": "home", "/join": "join", "/answers": "answers", "/report": "report", "/company": "company"}
"""Each has a template in templates/member, and a script in browser/member."""


def mount(app: FastAPI) -> None:
    pages = APIRouter(include_in_schema=False)
    for path, page in PAGES.items():
        pages.add_api_route(path, _shell(page), name=f"{page}_page")
    pages.add_api_route("/privacy", privacy_page)
    app.include_router(pages)
    app.include_router(member_routes.router)
    app.mount("/static", Assets(packages=[("peerveil", "browser")]))


def privacy_page(request: Request) -> Response:
    hub = hub_of(request)
    with hub.database.read() as connection:
        programme = hub.latest_programme(connection)
    context = {
        "protocol": programme.protocol if programme else "trustee",
        "policy": programme.policy if programme else Policy(),
        "authority": hub.credentials.authority,
    }
    return render(request, "member/privacy.html", context)


def _shell(page: str) -> Callable[[Request], Awaitable[Response]]:
    async def show(request: Request) -> Response:
        rules = browser_rules(hub_of(request).credentials)
        return render(request, f"member/{page}.html", {"page": page, "rules": rules})

    return show


class Assets(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        # Always revalidated, so that modules of two versions never run together.
        response.headers.update({"Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff"})
        return response
