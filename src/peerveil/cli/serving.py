"""Options and set-up that the long-running commands share."""

import signal
import threading
from pathlib import Path
from typing import Annotated, Literal
lazy import logging
lazy import ssl

import typer
lazy from fastapi import FastAPI

from peerveil.errors import InputError
lazy from peerveil.transport.server import http_server, listen

Host = Annotated[str, typer.Option(envvar="PEERVEIL_HOST", help="The address to listen on.")]
Port = Annotated[
    int | None, typer.Option(envvar="PEERVEIL_PORT", min=1, max=65535, help="The port to listen on.")
]
TlsCertificate = Annotated[
    Path | None,
    typer.Option(envvar="PEERVEIL_TLS_CERTIFICATE", exists=True, help="Serve TLS with this PEM chain."),
]
TlsKey = Annotated[
    Path | None, typer.Option(envvar="PEERVEIL_TLS_KEY", exists=True, help="The chain's private key.")
]
LogLevel = Annotated[
    Literal["debug", "info", "warning"], typer.Option(envvar="PEERVEIL_LOG_LEVEL", help="What to log.")
]


def serve(
    app: FastAPI,
    url: str,
    default_port: int,
    host: str,
    port: int | None,
    certificate: Path | None,
    key: Path | None,
) -> None:
    server = http_server(app, certificate, key)
    try:
        server.config.load()
    except ssl.SSLError:
        raise InputError(
            "The TLS certificate and key are not a matching pair of PEM files. Check both."
        ) from None
    listener = listen(url, host, port, default_port)
    logging.getLogger("peerveil").info("Serving %s on %s:%d.", url, host, listener.getsockname()[1])
    stop_on_signal()  # uvicorn raises the signal again once it has shut down, and that must end cleanly
    server.run([listener])


def stop_on_signal() -> threading.Event:
    """Set by the first SIGINT or SIGTERM. A second one ends the process at once."""
    stop = threading.Event()

    def handle(number: int, _frame: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
    return stop
