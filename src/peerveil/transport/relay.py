"""What a computation's WebSockets carry. Each trustee has one, to the provider, which relays between them.

The trustees agree keys by signed, ephemeral X25519, and number their messages under AES-GCM. So the provider
can stop what it relays, but cannot read, change, repeat or reorder it.
"""

from enum import IntEnum
from itertools import count

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pydantic import Field

from peerveil.errors import ProtocolError, UpgradeError
from peerveil.identity.credentials import Credentials
from peerveil.identity.panel import Panel, Seat
from peerveil.identity.signed import Document, Signed
from peerveil.labels import context
from peerveil.mpc.channel import MAX_MESSAGE, Channel
from peerveil.mpc.links import Links, failed_check
from peerveil.mpc.masking import MaskKey

MAX_FRAME = MAX_MESSAGE + 17
MAX_UNREAD = 2**28
"""Bytes that may wait on one link. Parties in step leave a tenth of it, so more is a flood."""
FRAME_COST = 100
"""What a waiting frame counts beyond its bytes."""
_COMPUTATION = b"peerveil computation 4"
"""Changes with any gate or message, which another version would take for cheating."""


class Tag(IntEnum):
    """A frame's first byte."""

    DIRECT = 0
    """Between a trustee and the provider."""
    RELAYED = 1
    DIRECT_END = 2
    RELAYED_END = 3

    def on(self, message: bytes = b"") -> bytes:
        return bytes([self]) + message


class Greeting(Document, kind="relay greeting"):
    panel: str
    key: bytes = Field(min_length=32, max_length=32)


def other_trustee(seat: int) -> Seat:
    return Seat.INVITED_TRUSTEE if seat == Seat.AUTHORITY_TRUSTEE else Seat.AUTHORITY_TRUSTEE


def check_versions(links: Links) -> None:
    if links.exchange(_COMPUTATION) != [_COMPUTATION] * len(Seat):
        raise UpgradeError(
            "The three computing parties run versions of Peerveil that compute differently. "
            "Upgrade Peerveil at all three."
        )


class EndToEnd:
    """A private, authenticated channel between the trustees, inside one that the provider relays."""

    def __init__(self, relayed: Channel, credentials: Credentials, panel: Panel) -> None:
        seat, key = panel.seat_of(credentials.certificate), MaskKey()
        relayed.send(credentials.sign(Greeting(panel=panel.digest, key=key.public)).to_json())
        peer = other_trustee(seat)
        greeting = panel.verify_from(peer, credentials.trust, Signed.from_json(relayed.receive()), Greeting)
        if greeting.panel != panel.digest:
            raise ProtocolError("The two trustees know different panels. Ask the operator which is current.")
        self._relayed = relayed
        self._outgoing, self._incoming = (
            AESGCM(key.agree(greeting.key, context("relay key", panel.digest, str(int(sender)))))
            for sender in (seat, peer)
        )
        self._sent, self._received = count(), count()

    def send(self, message: bytes) -> None:
        self._relayed.send(self._outgoing.encrypt(next(self._sent).to_bytes(12), message, None))

    def receive(self) -> bytes:
        try:
            return self._incoming.decrypt(next(self._received).to_bytes(12), self._relayed.receive(), None)
        except InvalidTag:
            raise failed_check("a message between the trustees was changed on its way") from None
