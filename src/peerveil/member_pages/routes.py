"""Serving the member's page: to keep, and at the provider also to use there."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from peerveil.member_pages.page import FILE_NAME, page_bytes
from peerveil.web.rendering import security_headers
from peerveil.web.service import service_of

PATHS = ("/", "/join", "/answers", "/report", "/company", "/privacy")
"""The page reads its first view from the path."""

download = APIRouter(include_in_schema=False)
in_place = APIRouter(include_in_schema=False)


@download.get(f"/{FILE_NAME}")
async def download_page() -> Response:
    headers = {
        "Content-Disposition": f'attachment; filename="{FILE_NAME}"',
        "Cache-Control": "no-store, no-transform",
    }
    return HTMLResponse(page_bytes(), headers=headers)


async def show_page(request: Request) -> Response:
    # Browsers enforce this beside the page's own policy. It adds what a file cannot know or say.
    policy = f"connect-src 'self' {service_of(request).credentials.authority}; frame-ancestors 'none'"
    return HTMLResponse(page_bytes(), headers=security_headers(policy))


for path in PATHS:
    in_place.add_api_route(path, show_page)
