"""The trustee's end of a computation's WebSocket."""

from collections.abc import Iterator
from contextlib import contextmanager

import httpx2
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from peerveil.errors import ProtocolError, UnavailableError
from peerveil.mpc.channel import MAX_MESSAGE, Channel
from peerveil.transport.addresses import is_loopback
from peerveil.transport.client import PATIENCE, Client


class _ClientChannel:
    def __init__(self, connection: ClientConnection) -> None:
        self._connection = connection

    def send(self, message: bytes) -> None:
        self._connection.send(message)

    def receive(self) -> bytes:
        message = self._connection.recv(PATIENCE)
        if isinstance(message, str):
            raise ProtocolError("The provider sent text where the computation expects bytes.")
        return message


@contextmanager
def open_channel(client: Client, path: str) -> Iterator[Channel]:
    try:
        with connect(
            "ws" + client.url.removeprefix("http") + path,
            additional_headers=client.headers("GET", path),
            proxy=None if is_loopback(client.url) else True,
            ssl=httpx2.create_ssl_context() if client.url.startswith("https") else None,  # as for its calls
            compression=None,
            max_size=MAX_MESSAGE,
            max_queue=None,  # both parties send first; a full queue would block both for good
            ping_timeout=120,
        ) as connection:
            yield _ClientChannel(connection)
    except InvalidStatus as error:
        raise client.failure(error.response.status_code, bytes(error.response.body)) from None
    except (WebSocketException, OSError) as error:
        raise UnavailableError(
            f"The link to {client.url} broke ({error}). It is safe to try again."
        ) from None
