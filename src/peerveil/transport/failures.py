"""Expected errors cross HTTP as a kind and a message, and are raised again on the other side."""

from peerveil import errors
from peerveil.model import Model


class ClockError(errors.VerificationError):
    """The sender's clock is too far from the server's."""


class RateError(errors.UnavailableError):
    """The sender is calling too often."""


_KINDS: dict[str, tuple[type[errors.PeerveilError], int]] = {  # subclasses first
    "limit": (errors.LimitError, 413),
    "input": (errors.InputError, 400),
    "protocol": (errors.ProtocolError, 400),
    "clock": (ClockError, 401),
    "verification": (errors.VerificationError, 401),
    "refused": (errors.RefusedError, 403),
    "not_found": (errors.NotFoundError, 404),
    "state": (errors.StateError, 409),
    "upgrade": (errors.UpgradeError, 409),
    "rate": (RateError, 429),
    "unavailable": (errors.UnavailableError, 503),
}
_SERVER_IS_OLDER = (
    "The server met a document from a newer version of Peerveil than its own, and did not use it. "
    "Ask whoever runs the server to upgrade Peerveil."
)


class Failure(Model):
    error: str
    message: str

    @classmethod
    def of(cls, error: errors.PeerveilError) -> Failure:
        kind = next(kind for kind, (known, _) in _KINDS.items() if isinstance(error, known))
        return cls(error=kind, message=_SERVER_IS_OLDER if kind == "upgrade" else str(error))

    @property
    def status(self) -> int:
        return _KINDS[self.error][1]

    def exception(self) -> errors.PeerveilError:
        return _KINDS.get(self.error, _KINDS["protocol"])[0](self.message)
