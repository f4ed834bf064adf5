"""Which KPI of an earlier programme a KPI continues, and how it was edited since."""

from collections.abc import Sequence
from typing import NamedTuple

from peerveil.programme.kpi import Kpi
from peerveil.programme.quantity import Quantity, fold


def predecessors[Q: Quantity](kpis: Sequence[Q], earlier: Sequence[Q]) -> list[tuple[Q, Q]]:
    """Each that was in `earlier`, with its form there. One that gains an id is found by its name.

    A programme's ids and names are all distinct, so no two KPIs continue the same one.
    """
    by_id = {kpi.key: kpi for kpi in earlier}
    return [(kpi, then) for kpi in kpis if (then := by_id.get(kpi.key) or by_id.get(fold(kpi.name)))]


def is_renamed(kpi: Kpi, then: Kpi) -> bool:
    return fold(kpi.name) != fold(then.name)


def edited_terms(kpi: Kpi, then: Kpi) -> list[str]:
    """The keys that differ, of those that can turn one fact into another number."""
    differs = {
        "unit": kpi.unit != then.unit,
        "definition": fold(kpi.definition) != fold(then.definition),
        "range": kpi.range != then.range and not kpi.options,
        "formula": kpi.derivation != then.derivation,
        "choices": kpi.unit == then.unit and not kpi.has_same_scale(then),
    }
    return [key for key in differs if differs[key]]


class Edit(NamedTuple):
    name: str
    former_name: str | None
    unlike: list[str]
    """Why its answers cannot be compared with the last period's."""


def describe_edits(kpis: Sequence[Kpi], earlier: Sequence[Sequence[Kpi]]) -> list[Edit]:
    """Each KPI that differs from its latest form in the `earlier` programmes, which come oldest first."""
    if not earlier:
        return []
    latest = {kpi.name: then for old in earlier for kpi, then in predecessors(kpis, old)}
    continued = {kpi.name for kpi, _ in predecessors(kpis, earlier[-1])}
    edits = []
    for kpi in kpis:
        if (then := latest.get(kpi.name)) is None:
            edits.append(Edit(kpi.name, None, ["new"]))
            continue
        unlike = edited_terms(kpi, then) + ([] if kpi.name in continued else ["brought back"])
        if unlike or is_renamed(kpi, then):
            edits.append(Edit(kpi.name, then.name if is_renamed(kpi, then) else None, unlike))
    return edits
