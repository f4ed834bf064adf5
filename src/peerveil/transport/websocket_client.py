"""A trustee's end of a computation: one WebSocket, which holds its links to both other parties."""

import socket
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from queue import SimpleQueue

import httpx2
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from peerveil.errors import ProtocolError, UnavailableError
from peerveil.identity.credentials import Credentials
from peerveil.identity.panel import Panel, Seat
from peerveil.mpc.links import Links
from peerveil.transport.addresses import is_loopback
from peerveil.transport.client import PATIENCE, Client
from peerveil.transport.relay import MAX_FRAME, EndToEnd, Tag, check_versions, other_trustee

_WAITS = {Seat.AUTHORITY_TRUSTEE: [15.0], Seat.INVITED_TRUSTEE: [0.1] * 20 + [0.5] * 26}
"""Seconds that each call waits for the other trustee. Both must reach the same one of the provider's
processes, so one stays while the other calls again and again."""
_LAST_WORDS = 10
"""Seconds for the last messages to leave."""


@contextmanager
def open_links(client: Client, path: str, credentials: Credentials, panel: Panel) -> Iterator[Links]:
    seat = panel.seat_of(credentials.certificate)
    for wait in _WAITS[seat]:
        with _connect(client, f"{path}{'&' if '?' in path else '?'}wait={wait}") as frames:
            if not frames.paired():
                continue
            provider = _Lane(frames, Tag.DIRECT)
            trustee = EndToEnd(_Lane(frames, Tag.RELAYED), credentials, panel)
            neighbours = (provider, trustee) if seat is Seat.AUTHORITY_TRUSTEE else (trustee, provider)
            with Links(seat, *neighbours) as links:
                check_versions(links)
                yield links
            return
    raise UnavailableError(f"Waiting for {panel.describe(other_trustee(seat))} to join the computation.")


class _Frames:
    """Sends from a thread, since the library's `send` blocks without a timeout while the link is full."""

    def __init__(self, connection: ClientConnection) -> None:
        self._connection = connection
        self._arrived: dict[int, deque[bytes | None]] = {Tag.DIRECT: deque(), Tag.RELAYED: deque()}
        self.outgoing: SimpleQueue[bytes | None] = SimpleQueue()
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    def paired(self) -> bool:
        """The provider's first frame is empty if the other trustee is there, and else ends the link."""
        return self._next_frame() == Tag.DIRECT.on()

    def receive(self, tag: Tag) -> bytes:
        arrived = self._arrived[tag]
        while not arrived:
            frame = self._next_frame()
            self._arrived[frame[0] % 2].append(frame[1:] if frame[0] < Tag.DIRECT_END else None)
        if (message := arrived[0]) is None:
            who = "provider" if tag is Tag.DIRECT else "other trustee"
            raise UnavailableError(f"The {who} has left the computation. It is safe to try again.")
        arrived.popleft()
        return message

    def close(self) -> None:
        self.outgoing.put(None)
        self._writer.join(_LAST_WORDS)
        if self._writer.is_alive():
            with suppress(OSError):
                self._connection.socket.shutdown(socket.SHUT_RDWR)

    def _next_frame(self) -> bytes:
        frame = self._connection.recv(PATIENCE)
        if isinstance(frame, str) or not frame:
            raise ProtocolError("The provider sent a frame that is no part of a computation.")
        return frame

    def _write(self) -> None:
        with suppress(WebSocketException, OSError):  # the next `receive` tells of it
            for frame in iter(self.outgoing.get, None):
                self._connection.send(frame)


class _Lane:
    def __init__(self, frames: _Frames, tag: Tag) -> None:
        self._frames, self._tag = frames, tag

    def send(self, message: bytes) -> None:
        self._frames.outgoing.put(self._tag.on(message))

    def receive(self) -> bytes:
        return self._frames.receive(self._tag)


@contextmanager
def _connect(client: Client, path: str) -> Iterator[_Frames]:
    try:
        with (
            connect(
                "ws" + client.url.removeprefix("http") + path,
                additional_headers=client.headers("GET", path),
                proxy=None if is_loopback(client.url) else True,
                ssl=httpx2.create_ssl_context()
                if client.url.startswith("https")
                else None,  # as for its calls
                compression=None,
                max_size=MAX_FRAME,
                max_queue=None,  # all parties send first; a full queue would block them for good
                ping_timeout=120,
            ) as connection,
            closing(_Frames(connection)) as frames,
        ):
            yield frames
    except InvalidStatus as error:
        raise client.failure(error.response.status_code, bytes(error.response.body)) from None
    except (WebSocketException, OSError) as error:
        raise UnavailableError(
            f"The link to {client.url} broke ({error}). It is safe to try again."
        ) from None
