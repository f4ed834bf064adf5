"""Expected failures. Each message names the cause and the next step, and is shown as it stands."""


class PeerveilError(Exception):
    """The base of every failure that gets a message instead of a traceback."""


class InputError(PeerveilError, ValueError):
    """A file, option or request cannot be used as it is."""


class NotFoundError(PeerveilError):
    """The member, period, group or release asked for does not exist."""


class StateError(PeerveilError):
    """The action is sound, but not at this time."""


class VerificationError(PeerveilError):
    """A signature, certificate, seal or credential does not hold."""


class RefusedError(PeerveilError):
    """The caller is known, and the rules forbid what it asks."""


class LimitError(InputError):
    """The input is past a stated limit."""


class ProtocolError(PeerveilError):
    """A peer sent something that the protocol does not allow."""


class CheatingError(PeerveilError):
    """A check between the computing parties failed. Unlike a broken link, this waits for people."""


class UpgradeError(PeerveilError):
    """A document or file is of a newer version. That says nothing for or against its content."""


class UnavailableError(PeerveilError):
    """A peer or the storage cannot be reached now. Trying again later is safe."""
