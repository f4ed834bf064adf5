"""What the trustee and the provider say to each other outside a computation."""

from peerveil.benchmarking.submission import PublicKey
from peerveil.identity.signed import Signed
from peerveil.model import Model, Text
from peerveil.states import PeriodState


class PeriodWork(Model):
    name: str
    state: PeriodState
    programme: str
    provider_key: PublicKey
    opening: str | None
    """The digest of the period keys that members are given."""
    checked: bool
    rosters_ready: bool


class Work(Model):
    periods: tuple[PeriodWork, ...]
    """Those under the `trustee` protocol."""


class SubmissionPage(Model):
    submissions: tuple[Signed, ...]
    after: str | None
    """Where the next page starts; `None` on the last."""


class Verdict(Model):
    left_out: dict[Text, tuple[str, ...]]
    """For each reason, the digests of the submissions that fail for it."""


class RecoveredRelease(Model):
    """A release from the trustee's ledger, for a provider that was restored from an older backup."""

    release: Signed
    submissions: tuple[str, ...]
