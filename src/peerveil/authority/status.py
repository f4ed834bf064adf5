"""How things stand, for the authority."""

from peerveil.authority.folder import Authority
from peerveil.authority.trustee import trustee_of
from peerveil.identity.certificates import fingerprint
from peerveil.member_pages.page import page_sha256
from peerveil.model import Model
from peerveil.trustee.halts import halted_periods
from peerveil.trustee.panels import KnownPanels


class AuthorityStatus(Model):
    authority: str
    provider: str
    root_fingerprint: str
    page_sha256: str
    panel: tuple[str, ...]
    """The names on the last complete panel that its trustee has signed."""
    halted: dict[str, str]
    """For each period that its trustee has halted, the check that failed."""


def status_of(authority: Authority) -> AuthorityStatus:
    credentials = authority.trustee
    return AuthorityStatus(
        authority=credentials.authority,
        provider=credentials.provider,
        root_fingerprint=fingerprint(credentials.root),
        page_sha256=page_sha256(),
        panel=KnownPanels(authority.ledger, credentials.trust).names(),
        halted={period: str(reason) for period, reason in halted_periods(trustee_of(authority)).items()},
    )
