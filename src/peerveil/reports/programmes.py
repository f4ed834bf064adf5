"""A programme's questionnaire in words, for the operator's console and the authority's approval."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from peerveil.policy.figures import SUMS
from peerveil.programme.kpi import Kpi
from peerveil.programme.lineage import predecessors
from peerveil.programme.programme import Programme
from peerveil.programme.quantity import Quantity, fold, plain
from peerveil.programme.working import formulas_in_words, rules_in_words


class Change(NamedTuple):
    name: str
    key: str
    was: str
    now: str


def allowed_in_words(quantity: Quantity) -> str:
    if quantity.kind == "number":
        return " to ".join(f"{Decimal(plain(end)):,f}" for end in quantity.range)
    if quantity.kind == "yes-no":
        return "Yes or no"
    return f"{'Any' if quantity.multiple else 'One'} of: {'; '.join(quantity.choices)}"


def sums_in_words(kpi: Kpi) -> str:
    return " and ".join(name for name in SUMS if getattr(kpi, name))


def changes_in_words(programme: Programme, earlier: Sequence[Programme]) -> list[Change]:
    """How its questionnaire differs from each part's latest form in `earlier`, which comes oldest first."""
    now, formulas = formulas_in_words(programme), {old: formulas_in_words(old) for old in earlier}
    questions = {
        each.name: (each, then)
        for old in earlier
        for each, then in predecessors(programme.questions, old.questions)
    }
    kpis = {
        kpi.name: (kpi, then, old) for old in earlier for kpi, then in predecessors(programme.kpis, old.kpis)
    }
    changes = [change for each, then in questions.values() for change in _of_question(each, then)]
    for kpi, then, old in kpis.values():
        if kpi.formula != then.formula:
            texts = (formulas[old].get(then.name), now.get(kpi.name))
            changes.append(Change(kpi.name, "formula", *(text or "asked directly" for text in texts)))
        if (kpi.options or then.options) and not kpi.has_same_scale(then):
            changes.append(Change(kpi.name, "choices", allowed_in_words(then), allowed_in_words(kpi)))
        if sums_in_words(kpi) != sums_in_words(then):
            changes.append(Change(kpi.name, "sums", *(sums_in_words(each) or "none" for each in (then, kpi))))
    if earlier:
        before, after = _checks(earlier[-1]), _checks(programme)
        changes += [Change("A check", "removed", before[key], "") for key in before if key not in after]
        changes += [Change("A check", "added", "", after[key]) for key in after if key not in before]
    return changes


def _of_question(question: Quantity, then: Quantity) -> Iterator[Change]:
    terms = {
        "name": (then.name, question.name),
        "unit": (then.unit, question.unit),
        "definition": (then.definition, question.definition),
        "allowed": (allowed_in_words(then), allowed_in_words(question)),
        "decimals": (str(then.decimals), str(question.decimals)),
    }
    return (
        Change(question.name, key, was, now) for key, (was, now) in terms.items() if fold(was) != fold(now)
    )


def _checks(programme: Programme) -> dict[tuple[str, str], str]:
    pairs = zip(programme.checks, rules_in_words(programme), strict=True)
    return {(str(check.rule), check.level): f"{rule} ({check.level})" for check, rule in pairs}
