"""A member's earlier answers: its own sealed copies, kept by the provider and with each receipt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from peerveil.benchmarking.submission import Receipt, own_copy_purpose
from peerveil.errors import VerificationError
from peerveil.files import write_private
from peerveil.identity.credentials import Credentials
from peerveil.identity.signed import Signed
from peerveil.model import Model, not_newer
from peerveil.programme.kpi import Kpi
from peerveil.programme.lineage import predecessors
from peerveil.programme.programme import Programme
from peerveil.programme.record import unpack
from peerveil.reasons import Cause
from peerveil.transport.member_api import OwnSubmission, PeriodView


class KeptReceipt(Model):
    format: Annotated[Literal[1], not_newer("A kept receipt")] = 1
    receipt: Signed
    programme: str
    own_copy: bytes
    panel: str | None = Field(default=None, exclude_if=lambda given: given is None)
    """The one that the submission was sealed to."""
    superseded: tuple["KeptReceipt", ...] = Field(default=(), exclude_if=lambda given: not given)
    """Those that it replaced, by which a member notices an earlier submission in a release."""

    @property
    def content(self) -> Receipt:
        return Receipt.from_json(self.receipt.body)

    def is_replaced_by(self, own: OwnSubmission) -> bool:
        """By a submission from another device, which the provider cannot make from one of these."""
        known = (each.own_copy for each in (self, *self.superseded))
        return own.sequence >= self.content.sequence and own.own_copy not in known


@dataclass(frozen=True)
class PastSubmission:
    period: str
    sequence: int
    received_at: datetime
    programme: Programme
    answers: dict[str, Decimal] | None = field(repr=False)
    """`None` where the copy was encrypted with a key that is lost."""
    left_out: bool
    send_again: bool = False
    elsewhere: bool = False
    """Whether it is the provider's copy, of which this folder has no receipt."""

    def carried_over(self, kpis: Sequence[Kpi]) -> dict[str, Decimal]:
        """The answers to those of `kpis` that were asked then in the same unit, under their names of now."""
        answers = self.answers or {}
        return {
            kpi.name: answers[then.name]
            for kpi, then in predecessors(kpis, self.programme.kpis)
            if then.name in answers and then.unit == kpi.unit
        }


def receipt_path(folder: Path, period: str) -> Path:
    return folder / "receipts" / f"{period}.json"


def keep_receipt(folder: Path, period: str, kept: KeptReceipt) -> None:
    if earlier := kept_receipts(folder).get(period):
        superseded = (*earlier.superseded, earlier.model_copy(update={"superseded": ()}))
        kept = kept.model_copy(update={"superseded": superseded})
    write_private(receipt_path(folder, period), kept.to_json())


def kept_receipts(folder: Path) -> dict[str, KeptReceipt]:
    """By period."""
    found = (
        KeptReceipt.from_json(path.read_bytes()) for path in receipt_path(folder, "*").parent.glob("*.json")
    )
    return {kept.content.period: kept for kept in found}


def load_history(
    folder: Path, member: Credentials, periods: Sequence[PeriodView], programme_of: Callable[[str], Programme]
) -> list[PastSubmission]:
    """The last submission to each period, oldest first. The receipts cover a provider that has lost some."""
    copies = {view.name: (view.programme, view.own) for view in periods if view.own}
    elsewhere = set(copies)
    for period, kept in kept_receipts(folder).items():
        held, receipt = copies[period][1] if period in copies else None, kept.content
        if held and kept.is_replaced_by(held):
            continue
        elsewhere.discard(period)
        # An earlier submission that must be sent again stands for the latest.
        stands = held and (held.own_copy == kept.own_copy or held.reason == Cause.SEND_AGAIN)
        own = OwnSubmission(
            sequence=receipt.sequence,
            received_at=receipt.received_at,
            own_copy=kept.own_copy,
            left_out=held.left_out if held and stands else None,
            reason=held.reason if held and stands else None,
        )
        copies[period] = kept.programme, own

    history = []
    for period, (digest, own) in copies.items():
        programme = programme_of(digest)
        try:
            record = member.decrypt(own.own_copy, own_copy_purpose(digest, period, member.holder.pseudonym))
            answers = unpack(programme.kpis, record)
        except VerificationError:
            answers = None
        history.append(
            PastSubmission(
                period,
                own.sequence,
                own.received_at,
                programme,
                answers,
                own.left_out is not None,
                own.reason == Cause.SEND_AGAIN,
                period in elsewhere,
            )
        )
    return sorted(history, key=lambda past: past.received_at)
