"""A request is recorded as its route, status and duration, and never its content."""

import logging
import time

from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_log = logging.getLogger("peerveil.request")
_DURATION = Histogram(
    "peerveil_request_seconds",
    "Time taken to answer, by route and status.",
    ["route", "status"],
    buckets=(0.005, 0.025, 0.1, 0.3, 1, 10),
)


class RequestMetrics:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def observe(message: Message) -> None:
            if message["type"] == "http.response.start":
                seconds, status = time.perf_counter() - started, message["status"]
                route = getattr(scope.get("route"), "name", "unknown")
                _DURATION.labels(route, status).observe(seconds)
                level = logging.DEBUG if status < 400 else logging.INFO
                _log.log(level, "%s answered %d in %.0f ms", route, status, 1000 * seconds)
            await send(message)

        await self._app(scope, receive, observe)
