"""The provider's end of a computation's WebSocket: a blocking channel for a thread, fed by the event loop."""

import asyncio
import queue
from collections.abc import Callable
from contextlib import suppress

from starlette.websockets import WebSocket, WebSocketDisconnect

from peerveil.errors import UnavailableError
from peerveil.mpc.channel import Channel
from peerveil.transport.client import PATIENCE


class _ServerChannel:
    def __init__(self, socket: WebSocket) -> None:
        self._socket = socket
        self._loop = asyncio.get_running_loop()
        self._incoming: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._outgoing: asyncio.Queue[bytes | None] = asyncio.Queue()

    def send(self, message: bytes) -> None:
        self._loop.call_soon_threadsafe(self._outgoing.put_nowait, message)

    def receive(self) -> bytes:
        with suppress(queue.Empty):
            if (message := self._incoming.get(timeout=PATIENCE)) is not None:
                return message
        raise UnavailableError("The link to the trustee broke. The computation runs again when it is back.")

    async def read(self) -> None:
        try:
            while (message := (await self._socket.receive()).get("bytes")) is not None:
                self._incoming.put(message)
        finally:
            self._incoming.put(None)

    async def write(self) -> None:
        with suppress(WebSocketDisconnect, RuntimeError):  # the reader tells the thread of a lost peer
            while (message := await self._outgoing.get()) is not None:
                await self._socket.send_bytes(message)
            await self._socket.close()

    def finish(self) -> None:
        self._outgoing.put_nowait(None)


async def serve_channel(socket: WebSocket, work: Callable[[Channel], None]) -> None:
    await socket.accept()
    channel = _ServerChannel(socket)
    reader, writer = asyncio.create_task(channel.read()), asyncio.create_task(channel.write())
    try:
        await asyncio.to_thread(work, channel)
    finally:
        reader.cancel()
        channel.finish()
        await writer
