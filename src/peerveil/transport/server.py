"""What the provider's and the authority's servers share: errors, limits, health and running."""

import asyncio
import gzip
import json
import math
import socket
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import h11
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from uvicorn.protocols.http.h11_impl import H11Protocol

from peerveil.errors import InputError, LimitError, NotFoundError, PeerveilError, UnavailableError
from peerveil.model import Model, describe
from peerveil.transport.addresses import is_loopback
from peerveil.transport.failures import Failure
from peerveil.transport.patience import PATIENCE, Allowance
from peerveil.transport.relay import MAX_FRAME
from peerveil.transport.request_metrics import RequestMetrics

MAX_BODY = 256 * 1024
"""For any route that does not set its own. The largest submission is a tenth of it."""
LARGE_BODY = 64 * 2**20
"""For the member list and the trustee's longer messages."""


class Health(Model):
    status: str = "ok"


def create_server(
    title: str,
    check_health: Callable[[], None],
    lifespan: Callable[[FastAPI], AbstractAsyncContextManager[None]] | None = None,
    security_schemes: Mapping[str, object] | None = None,
) -> FastAPI:
    failure: dict[str, Any] = {"model": Failure, "description": "The cause and the next step."}
    app = FastAPI(
        title=title,
        version="1",
        openapi_url="/v1/openapi.json",
        docs=None,  # the viewers load scripts from a CDN
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        max_body_size=MAX_BODY,
        responses={"4XX": failure, 503: failure},
        lifespan=lifespan,
    )
    app.add_middleware(RequestMetrics)
    for expected in (PeerveilError, RequestValidationError, HTTPException, ClientDisconnect):
        app.add_exception_handler(expected, _explain)

    @app.get("/health", tags=["service"])
    def health() -> Health:
        """503 while the server could not store a submission, or keep its deadlines."""
        check_health()
        return Health()

    generate = app.openapi

    def describe_api() -> dict[str, Any]:
        description: dict[str, Any] = json.loads(json.dumps(generate()), object_hook=_bytes_as_sent)
        description["components"]["securitySchemes"] = security_schemes or {}
        return description

    app.openapi = describe_api  # type: ignore[method-assign]
    return app


def _bytes_as_sent(schema: dict[str, Any]) -> dict[str, Any]:
    """FastAPI names the wrong alphabet, and gives a length in bytes where JSON Schema counts characters."""
    if schema.get("contentEncoding") != "base64":
        return schema
    lengths = {key: 4 * math.ceil(schema[key] / 3) for key in ("minLength", "maxLength") if key in schema}
    return schema | lengths | {"contentEncoding": "base64url"}


def json_response(body: bytes, status: int = 200) -> Response:
    return Response(body, status, media_type="application/json")


def compressed_response(request: Request, body: bytes) -> Response:
    """For the few large replies that every member fetches and that shrink well."""
    if len(body) < 1000 or "gzip" not in request.headers.get("accept-encoding", ""):
        return json_response(body)
    headers = {"content-encoding": "gzip", "vary": "accept-encoding"}
    return Response(gzip.compress(body, 6), headers=headers, media_type="application/json")


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, PeerveilError):
        failure = Failure.of(error)
        return json_response(failure.to_json(), failure.status)
    if isinstance(error, ClientDisconnect):
        return Response(status_code=400)  # nobody is left to read it
    if isinstance(error, HTTPException):
        kind = {404: NotFoundError, 413: LimitError}.get(error.status_code, InputError)
        failure = Failure.of(
            kind(f"{error.detail}. The API and its limits are described at /v1/openapi.json.")
        )
        return Response(failure.to_json(), error.status_code, error.headers, "application/json")
    # FastAPI's own reply would echo the input.
    faults = describe(error.errors()) if isinstance(error, RequestValidationError) else ""
    return await _explain(request, InputError(f"The request is malformed ({faults}). Correct it and resend."))


def listen(url: str, host: str, port: int | None, default_port: int) -> socket.socket:
    """A loopback address gives the port. A public one is usually a proxy's, and does not."""
    if port is None:
        port = (urlsplit(url).port if is_loopback(url) else None) or default_port
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=4096)
    except OSError as error:
        raise UnavailableError(
            f"Cannot listen on {host}:{port} ({error.strerror}). Stop what is using it, or give --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # The application hears of a shutdown only after every request has ended, which a held one would not.
        app = self.config.app
        if isinstance(app, FastAPI) and hasattr(app.state, "long_polls"):
            app.state.long_polls.close()
        await super().shutdown(sockets)


class _Connection(H11Protocol):
    """uvicorn waits for ever for a caller that stalls while it sends a request, or takes no reply."""

    def __init__(self, patience: float, **options: Any) -> None:
        super().__init__(**options)
        self._patience, self._allowance = patience, Allowance(patience)

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._look = self.loop.call_later(self._patience, self._drop_if_stalled)
        if hasattr(socket, "TCP_USER_TIMEOUT"):  # it holds for a WebSocket too, and after a close
            own = transport.get_extra_info("socket")
            own.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(1000 * self._patience))

    def data_received(self, data: bytes) -> None:
        self._allowance.earn(len(data))
        super().data_received(data)

    def on_response_complete(self) -> None:
        self._allowance = Allowance(self._patience)
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._look.cancel()
        super().connection_lost(exc)

    def handle_websocket_upgrade(self, event: h11.Request) -> None:
        self._look.cancel()
        super().handle_websocket_upgrade(event)

    def _drop_if_stalled(self) -> None:
        awaits_caller = self.conn.their_state in (h11.IDLE, h11.SEND_BODY) and not self.flow.read_paused
        if not awaits_caller or self.transport.get_write_buffer_size():
            self._allowance = Allowance(self._patience)
        if (left := self._allowance.left) > 0:
            self._look = self.loop.call_later(left, self._drop_if_stalled)
        else:
            self.transport.abort()


def http_server(
    app: FastAPI, tls_certificate: Path | None = None, tls_key: Path | None = None, patience: float = PATIENCE
) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        ssl_certfile=tls_certificate,
        ssl_keyfile=tls_key,
        http=partial(_Connection, patience),  # type: ignore[arg-type]
        ws="websockets-sansio",
        ws_max_size=MAX_FRAME,
        ws_per_message_deflate=False,
        ws_ping_timeout=120,
        timeout_keep_alive=30,
        timeout_graceful_shutdown=5,
    )
    return _Server(config)
