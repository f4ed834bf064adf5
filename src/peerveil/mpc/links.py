"""One party's links to the two others. The three seats form a ring."""

from collections import deque
from collections.abc import Callable
from types import TracebackType
from typing import Self

from peerveil.errors import CheatingError
from peerveil.labels import context
from peerveil.mpc.channel import Channel

SEATS = 3
_ALARM = context("failed check")


class Links:
    """As a context manager, it tells both others of a failed check, and they raise `CheatingError` too."""

    def __init__(self, seat: int, previous: Channel, next: Channel) -> None:
        self.seat = seat
        self.previous: Channel = _Watched(previous)
        self.next: Channel = _Watched(next)

    def to(self, seat: int) -> Channel:
        return {1: self.next, 2: self.previous}[(seat - self.seat) % SEATS]

    def exchange(self, message: bytes) -> list[bytes]:
        """Each party sends one message to both others. Returns all three, by seat."""
        self.previous.send(message)
        self.next.send(message)
        return [message if seat == self.seat else self.to(seat).receive() for seat in range(SEATS)]

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if isinstance(error, CheatingError):
            self.previous.send(_ALARM)
            self.next.send(_ALARM)


class Rotation:
    """Messages that go round the ring one way. All three send at the same step, and as many bytes."""

    def __init__(self, outgoing: Channel, incoming: Channel) -> None:
        self._outgoing, self._incoming = outgoing, incoming
        self._awaited: deque[tuple[int, list[bytes]]] = deque()

    def send(self, message: bytes) -> Callable[[], bytes]:
        """Returns a function that waits for the neighbour's message of this step."""
        self._outgoing.send(message)
        arrived: list[bytes] = []
        self._awaited.append((len(message), arrived))

        def wait() -> bytes:
            while not arrived:
                self._receive()
            return arrived[0]

        return wait

    def _receive(self) -> None:
        (size, arrived), message = self._awaited.popleft(), self._incoming.receive()
        if len(message) != size:
            raise failed_check(f"a message had {len(message)} bytes where {size} were due")
        arrived.append(message)


def failed_check(what: str) -> CheatingError:
    return CheatingError(
        f"A check between the three computing parties failed: {what}. One of them is faulty or cheats. "
        "Nothing more is opened until they have looked into it."
    )


class _Watched:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def send(self, message: bytes) -> None:
        self._channel.send(message)

    def receive(self) -> bytes:
        if (message := self._channel.receive()) == _ALARM:
            raise failed_check("another party says so")
        return message
