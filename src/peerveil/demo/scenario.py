"""What a demo plays: a programme, its companies, and who answers what in each period."""

from dataclasses import dataclass, field
from decimal import Decimal

from peerveil.demo.findings import RowFinding
from peerveil.errors import InputError
from peerveil.programme.programme import Programme
from peerveil.spreadsheets.member_list import Company


@dataclass(frozen=True)
class Scenario:
    programme: Programme
    companies: list[Company]
    periods: dict[str, dict[str, dict[str, Decimal]]] = field(repr=False)
    """Entries by period, company id and name. A company absent from a period does not submit."""
    early_answers: dict[str, dict[str, Decimal]] = field(default_factory=dict, repr=False)
    """Those already given for the period after the last, where a demo leaves that open."""
    notes: list[str] = field(default_factory=list)
    findings: list[RowFinding] = field(default_factory=list, repr=False)

    def check_turnout(self) -> None:
        least = self.programme.policy.min_roster
        for period, entries in self.periods.items():
            if len(entries) < least:
                raise InputError(
                    f"{len(entries)} rows can be played for {period}, and nothing is released for fewer "
                    f"than {least}. Add rows, or correct those left out."
                )
