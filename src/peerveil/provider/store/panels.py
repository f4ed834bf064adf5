"""The complete panels. None is ever removed, since each answers for its releases."""

from sqlalchemy import Connection, insert, select

from peerveil.errors import NotFoundError
from peerveil.identity.cosigned import Cosigned
from peerveil.identity.panel import Panel, Panels, verify_panel
from peerveil.provider.provider import Provider
from peerveil.provider.schema import panels

_CURRENT = select(panels.c.panel).order_by(panels.c.number.desc()).limit(1)


def current_panel(provider: Provider, connection: Connection) -> Panel | None:
    cosigned = connection.scalar(_CURRENT)
    return verify_panel(provider.trust, cosigned) if cosigned else None


def find_panel(provider: Provider, connection: Connection, digest: str) -> Panel:
    return verify_panel(provider.trust, signed_panel(connection, digest))


def signed_panel(connection: Connection, digest: str) -> Cosigned:
    cosigned: Cosigned | None = connection.scalar(select(panels.c.panel).where(panels.c.digest == digest))
    if cosigned is None:
        raise NotFoundError("No panel has that digest. Take the digest from a period or a release.")
    return cosigned


def all_panels(connection: Connection) -> Panels:
    return Panels(panels=tuple(connection.scalars(select(panels.c.panel).order_by(panels.c.number))))


def add_panel(provider: Provider, connection: Connection, cosigned: Cosigned) -> None:
    panel = verify_panel(provider.trust, cosigned)
    connection.execute(insert(panels).values(number=panel.number, digest=panel.digest, panel=cosigned))
    provider.signal(connection)
    names = "; ".join(party.name for party in panel.seats)
    provider.record(connection, "provider", f"All three have signed panel {panel.number}: {names}.")
