"""What the pages need of the server that they are mounted on."""

from typing import Protocol

from sqlalchemy import Connection
from starlette.requests import HTTPConnection

from peerveil.clock import Clock
from peerveil.identity.credentials import Credentials
from peerveil.storage.database import Database


class Service(Protocol):
    role: str
    """As in its commands: `peerveil ROLE password`."""
    administrator: str
    """Who uses the console: the first account's name, and the actor in the audit log."""
    credentials: Credentials
    database: Database
    """It holds the tables of `web.schema`."""
    clock: Clock

    @property
    def url(self) -> str:
        """The address that the authority gave out."""

    def record(self, connection: Connection, actor: str, action: str) -> None:
        """Adds a line to the audit log."""


def service_of(call: HTTPConnection) -> Service:
    service: Service = call.app.state.service
    return service
