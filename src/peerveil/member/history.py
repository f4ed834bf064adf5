"""A member's earlier answers: its own sealed copies, kept by the provider and with each receipt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

from peerveil.benchmarking.submission import Receipt, purpose
from peerveil.errors import VerificationError
from peerveil.files import write_private
from peerveil.identity.certificates import Role
from peerveil.identity.credentials import Credentials
from peerveil.identity.signed import Signed
from peerveil.model import Model, not_newer
from peerveil.programme.kpi import Kpi
from peerveil.programme.lineage import predecessors
from peerveil.programme.programme import Programme
from peerveil.programme.record import unpack
from peerveil.transport.member_api import OwnSubmission, PeriodView


class KeptReceipt(Model):
    format: Annotated[Literal[1], not_newer("A kept receipt")] = 1
    receipt: Signed
    programme: str
    own_copy: bytes


@dataclass(frozen=True)
class PastSubmission:
    period: str
    sequence: int
    received_at: datetime
    programme: Programme
    answers: dict[str, Decimal] | None = field(repr=False)
    """`None` where the copy was encrypted with a key that is lost."""
    left_out: bool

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
    write_private(receipt_path(folder, period), kept.to_json())


def load_history(
    folder: Path, member: Credentials, periods: Sequence[PeriodView], programme_of: Callable[[str], Programme]
) -> list[PastSubmission]:
    """The last submission to each period, oldest first. The receipts cover a provider that has lost some."""
    copies = {view.name: (view.programme, view.own) for view in periods if view.own}
    for path in receipt_path(folder, "*").parent.glob("*.json"):
        kept = KeptReceipt.from_json(path.read_bytes())
        receipt = Receipt.from_json(kept.receipt.body)
        if receipt.period not in copies or copies[receipt.period][1].sequence < receipt.sequence:
            own = OwnSubmission(
                sequence=receipt.sequence,
                received_at=receipt.received_at,
                own_copy=kept.own_copy,
                left_out=None,
            )
            copies[receipt.period] = kept.programme, own

    history = []
    for period, (digest, own) in copies.items():
        programme = programme_of(digest)
        try:
            record = member.decrypt(
                own.own_copy, purpose(digest, period, member.holder.pseudonym, Role.MEMBER)
            )
            answers = unpack(programme.kpis, record)
        except VerificationError:
            answers = None
        history.append(
            PastSubmission(
                period, own.sequence, own.received_at, programme, answers, own.left_out is not None
            )
        )
    return sorted(history, key=lambda past: past.received_at)
