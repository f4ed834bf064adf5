"""What a programme makes of a table's rows: in full for a file, and summed up for the screen."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

Effect = Literal["left out", "warning", "blank", "rounded"]
_HEADINGS: dict[Effect, str] = {
    "left out": "Rows left out",
    "warning": "Rows with a warning",
    "blank": "Rows with a KPI that comes out blank",
    "rounded": "Rows with an entry that is rounded",
}
_REASONS_SHOWN, _ROWS_SHOWN = 8, 3
_VALUE = re.compile(r"^\S+(?= is (?:outside|rounded))")


class RowFinding(NamedTuple):
    period: str
    row: int
    """As a spreadsheet counts."""
    id: str
    effect: Effect
    about: str
    """The questions, KPIs or criteria concerned."""
    reason: str


def summary(findings: Sequence[RowFinding]) -> Iterator[str]:
    """The commonest reasons, each with its first rows."""
    for effect, heading in _HEADINGS.items():
        rows_by_reason: dict[tuple[str, str], list[int]] = {}
        for each in findings:
            if each.effect == effect:
                rows_by_reason.setdefault((each.about, _VALUE.sub("it", each.reason)), []).append(each.row)
        if not rows_by_reason:
            continue
        yield f"{heading}: {len(set().union(*rows_by_reason.values())):,}"
        counts = Counter({reason: len(rows) for reason, rows in rows_by_reason.items()})
        for (about, reason), count in counts.most_common(_REASONS_SHOWN):
            rows = ", ".join(map(str, rows_by_reason[about, reason][:_ROWS_SHOWN]))
            where = f"row {rows}" if count == 1 else f"rows {rows}" + ", ..." * (count > _ROWS_SHOWN)
            yield f"  {count:>6,}  " + f"{about}: " * bool(about) + f"{reason} ({where})"
        if len(counts) > _REASONS_SHOWN:
            yield f"          and {len(counts) - _REASONS_SHOWN:,} more reasons"
