"""How things stand, for the people who run the invited trustee."""

from peerveil.errors import PeerveilError
from peerveil.identity.certificates import fingerprint
from peerveil.model import Model
from peerveil.transport.panel_api import SeatState
from peerveil.trustee.custody import lacking_keys
from peerveil.trustee.halts import halted_periods
from peerveil.trustee.seat import report
from peerveil.trustee.trustee import UNNAMED, Trustee

_NEXT_STEP: dict[SeatState, str] = {
    "unconfirmed": "Give the fingerprint to the operator yourself, never through the authority, and keep "
    "`peerveil trustee run` running.",
    "confirmed": "The operator has confirmed it. The panel is signed once both trustees run: keep "
    "`peerveil trustee run` running.",
    "seated": "It has its seat. Keep `peerveil trustee run` running.",
    "replaced": "It has been replaced on the panel, and has no more work.",
}


class TrusteeStatus(Model):
    name: str
    fingerprint: str
    provider: str
    state: SeatState | None
    """By the provider's word, if it could be asked."""
    panel: tuple[str, ...]
    """The names on the last complete panel that this trustee has signed."""
    page_sha256: str
    next_step: str


def status_of(trustee: Trustee, page_sha256: str) -> TrusteeStatus:
    """The fingerprint needs no provider."""
    state: SeatState | None
    try:
        state = report(trustee).state
        lacking = lacking_keys(trustee) if state == "seated" else {}
        next_step = " ".join(lacking.values()) or _NEXT_STEP[state]
    except PeerveilError as error:
        state, next_step = None, f"The provider could not be asked. {error}"
    for period, reason in halted_periods(trustee).items():
        next_step += (
            f" {period} is halted. {reason} Once the cause is known, run `peerveil trustee resume {period}`."
        )
    if trustee.name() == UNNAMED:
        next_step += (
            f' Members will see your organisation only as "{UNNAMED}". Give its name now, with '
            '`peerveil trustee rename "NAME"`: a panel takes a new name only between periods.'
        )
    return TrusteeStatus(
        name=trustee.name(),
        fingerprint=fingerprint(trustee.credentials.certificate),
        provider=trustee.credentials.provider,
        state=state,
        panel=trustee.panels.names(),
        page_sha256=page_sha256,
        next_step=next_step,
    )
