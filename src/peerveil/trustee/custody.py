"""A copy of a trustee that lacks a period's key waits, since another copy may have it."""

from peerveil.errors import StateError
from peerveil.transport.member_api import Done
from peerveil.transport.trustee_api import Custody, PeriodWork, Work
from peerveil.trustee.closing import is_finished
from peerveil.trustee.period_keys import holds_key, lacks_key
from peerveil.trustee.trustee import Trustee


def check_custody(trustee: Trustee, period: PeriodWork, path: str) -> bool:
    """Tells the provider, and raises if the key is lacking. Returns whether that has ended a wait for it."""
    lacking = _is_lacking(trustee, period)
    if period.key and (lacking or period.key_doubted):
        trustee.provider.send("PUT", f"{path}/custody", Custody(key=period.key, held=not lacking), Done)
    if lacking:
        raise StateError(lacks_key(period.name))
    return period.key_doubted == "missing"


def lacking_keys(trustee: Trustee) -> dict[str, str]:
    """For each such period, what to do. It changes nothing at the provider."""
    periods = trustee.provider.get("/v1/trustee/work", Work).periods
    return {period.name: lacks_key(period.name) for period in periods if _is_lacking(trustee, period)}


def _is_lacking(trustee: Trustee, period: PeriodWork) -> bool:
    if period.key is None or holds_key(trustee, period.name, period.key):
        return False
    is_of_earlier_panel = period.panel in [panel.digest for panel in trustee.panels.all()[:-1]]
    return not (is_of_earlier_panel or is_finished(trustee, period.name))
