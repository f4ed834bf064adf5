"""From entries to answers, by the code that the member's page runs: `browser/questionnaire/`."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from peerveil import javascript
from peerveil.programme.programme import Programme
from peerveil.programme.record import NOTHING, Answers


class Finding(NamedTuple):
    """A check that fails, or a required entry that is blank."""

    level: Literal["error", "warning"]
    message: str
    names: list[str]
    """The entries concerned."""

    def __str__(self) -> str:
        return f"{', '.join(self.names)}: {self.message}"


@dataclass(frozen=True, repr=False)
class Outcome:
    answers: dict[str, Decimal]
    summed: dict[str, list[int]] = field(default_factory=dict)
    blanks: dict[str, str] = field(default_factory=dict)
    """By KPI, why its formula gives no answer."""
    findings: list[Finding] = field(default_factory=list)


def work_out(
    programme: Programme,
    entries: Answers,
    previous_entries: Answers = NOTHING,
    previous_answers: Answers = NOTHING,
) -> Outcome:
    """`entries` are rounded, and inside their ranges."""
    if not programme.has_questionnaire:
        return Outcome(dict(entries))
    pairs = (
        [(name, f"{value:f}") for name, value in values.items()]
        for values in (entries, previous_entries, previous_answers)
    )
    found = _call("workOut", programme, *pairs)
    return Outcome(
        {name: Decimal(value) for name, value in found["answers"]},
        {name: [*map(int, steps)] for name, steps in found["summed"]},
        dict(found["blanks"]),
        [
            *(Finding("error", "An entry is required.", [name]) for name in found["missing"]),
            *(Finding(**finding) for finding in found["findings"]),
        ],
    )


def formulas_in_words(programme: Programme) -> dict[str, str]:
    """By KPI name."""
    return dict(_call("formulasInWords", programme))


def rules_in_words(programme: Programme) -> list[str]:
    """One for each check."""
    return list(_call("rulesInWords", programme))


def _call(function: str, programme: Programme, *arguments: object) -> Any:
    content = programme.model_dump(mode="json", include={"questions", "kpis", "checks"})
    return javascript.call("questionnaire/command.js", function, content, *arguments)
