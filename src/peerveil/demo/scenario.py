"""What a demo plays: a programme, its companies, and who answers what in each period."""

from dataclasses import dataclass, field
from decimal import Decimal

from peerveil.programme.programme import Programme
from peerveil.spreadsheets.member_list import Company


@dataclass(frozen=True)
class Scenario:
    programme: Programme
    companies: list[Company]
    periods: dict[str, dict[str, dict[str, Decimal]]] = field(repr=False)
    """Answers by period, company id and KPI. A company absent from a period does not submit."""
    early_answers: dict[str, dict[str, Decimal]] = field(default_factory=dict, repr=False)
    """Those already given for the period after the last, where a demo leaves that open."""
    notes: list[str] = field(default_factory=list)
