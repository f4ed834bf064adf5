"""Which routes a page at another origin may call."""

from collections.abc import Sequence

from fastapi import APIRouter
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from peerveil.transport.signatures import CERTIFICATE_HEADER

FROM_DISK = "null"
"""The origin of a page opened from a file. Any site can send it too, so it proves nothing."""


class CrossOrigin:
    """CORS for some routers only. Their calls are public, or prove themselves by a signature or secret."""

    def __init__(self, app: ASGIApp, routers: Sequence[APIRouter], origins: Sequence[str]) -> None:
        self._app = app
        routes = [route for router in routers for route in router.routes if isinstance(route, Route)]
        self._paths = [route.path_regex for route in routes]
        self._with_cors = CORSMiddleware(
            app,
            allow_origins=origins,
            allow_methods=sorted({method for route in routes for method in route.methods or ()}),
            allow_headers=[CERTIFICATE_HEADER, "Content-Digest", "Signature", "Signature-Input"],
            expose_headers=["Date"],  # by which a page corrects a wrong clock
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_open = scope["type"] == "http" and any(path.match(scope["path"]) for path in self._paths)
        await (self._with_cors if is_open else self._app)(scope, receive, send)
