"""Seeded histories of one member, whose facts seldom move while the operator edits the programme freely."""

import random
from dataclasses import dataclass, replace
from decimal import Decimal

from peerveil.member.history import PastSubmission
from support import harness

RATES = {"EUR": Decimal(1), "kEUR": Decimal("0.001"), "USD": Decimal("1.0837"), "a week": Decimal(1) / 7}


@dataclass(frozen=True)
class Question:
    fact: int
    name: str
    id: str | None = None
    unit: str = "EUR"
    definition: str = "EUR"
    top: int = 1
    decimals: int = 1

    def kpi(self):
        shown = {key: getattr(self, key) for key in ("id", "name", "unit", "definition", "decimals")}
        return shown | {"range": [0, self.top * 10**9]}

    def answer(self, facts):
        return facts[self.fact] * RATES[self.unit] * RATES[self.definition] * self.top


def _edit(chance, asked, dropped):
    """A KPI keeps its fact and its scale unless its unit, definition, range or id says otherwise."""
    at, fresh = chance.randrange(len(asked)), f"Maß {chance.getrandbits(40)}"
    one = asked[at]
    match chance.randrange(6):
        case 0:
            asked.append(Question(chance.randrange(4), fresh, unit=chance.choice([*RATES])))
        case 1 if len(asked) > 1:
            dropped.append(asked.pop(at))
        case 2 if dropped:
            asked.append(dropped.pop())
        case 3:
            other = chance.randrange(len(asked))
            two = asked[other]
            if one.id and two.id and one.id.startswith("id") and two.id.startswith("id"):
                asked[at], asked[other] = replace(one, id=two.id), replace(two, id=one.id)
        case _:
            changes = [
                {"name": one.name.upper()},
                {"name": fresh},
                {"name": fresh, "id": one.id or one.name},
                {"id": f"id {fresh}"},
                {"unit": chance.choice([*RATES])},
                {"definition": chance.choice([*RATES])},
                {"top": chance.choice([1, 2])},
                {"decimals": chance.randrange(4)},
            ]
            asked[at] = replace(one, **chance.choice(changes))


def periods(seed):
    """Each submission, with the fact behind each answer: which it is, and its value."""
    chance = random.Random(seed)
    asked, dropped = [Question(0, "A", "id a"), Question(1, "B", "id b"), Question(2, "C")], []
    facts = [Decimal(chance.randrange(10**8)) / 1000 for _ in range(4)]
    for period in range(8):
        for _ in range(chance.randrange(3)):
            _edit(chance, asked, dropped)
        facts = [fact + chance.choice([0, 1, 1]) * chance.randrange(10**4) for fact in facts]
        programme = harness.programme(kpis=[question.kpi() for question in asked])
        filled = [pair for pair in zip(asked, programme.kpis, strict=True) if chance.random() < 0.9]
        answers = {kpi.name: kpi.round(question.answer(facts)) for question, kpi in filled}
        behind = {question.name: (question.fact, facts[question.fact]) for question, _ in filled}
        yield (
            PastSubmission(
                str(2000 + period), 1, programme, answers, left_out=chance.random() < 0.1, entries=answers
            ),
            behind,
        )
