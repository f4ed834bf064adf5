"""The link between two computing parties."""

from typing import Protocol

MAX_MESSAGE = 16 * 2**20


class Channel(Protocol):
    """Whole messages of at most `MAX_MESSAGE` bytes, in order, private and authenticated."""

    def send(self, message: bytes) -> None:
        """Does not wait for the peer to receive, so all may send first, and does not mind a lost peer."""

    def receive(self) -> bytes:
        """Raises `UnavailableError` once the peer is lost and all that it sent has been read."""
