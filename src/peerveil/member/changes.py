"""Which answers count as changed: those shown to repeat no earlier one, under any name or in any unit.

docs/release-policy.md gives the reasons. browser/protocol/changes.js does the same.
"""

from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

from peerveil.member.history import PastSubmission
from peerveil.programme.kpi import Kpi
from peerveil.programme.lineage import edited_terms, is_renamed, predecessors
from peerveil.programme.quantity import MAX_DECIMALS, Quantity, fold
from peerveil.programme.record import Answers


def changed_answers(
    kpis: Sequence[Kpi], answers: Answers, earlier: Sequence[PastSubmission], assume_changed: bool
) -> set[str]:
    """By name. Each answer is held against submissions, newest first, until one that counted has its like."""
    changed: set[str] = set()
    undecided = set(answers)
    used_names = {fold(kpi.name) for past in earlier for kpi in past.programme.kpis}
    for past in reversed(earlier):
        if not undecided or past.answers is None:
            return changed | undecided if assume_changed else changed
        moved = _moved(kpis, answers, past.programme.kpis, past.answers, used_names)
        # An answer without its like there may restate any of that submission's answers.
        all_moved = sum(moved.values()) == len(past.answers)
        undecided = {name for name in undecided if moved.get(name, all_moved)}
        if not past.left_out:
            changed |= undecided & moved.keys()
            undecided -= moved.keys()
    return changed | undecided


def _moved(
    kpis: Sequence[Kpi], answers: Answers, old_kpis: Sequence[Kpi], old_answers: Answers, used_names: set[str]
) -> dict[str, bool]:
    """For each KPI that was answered on the same terms both times, whether the answer differs."""
    old = {kpi.name: unrounded(kpi, old_answers[kpi.name]) for kpi in old_kpis if kpi.name in old_answers}
    moved = {}
    for kpi, then in predecessors(kpis, old_kpis):
        if kpi.name not in answers or then.name not in old or edited_terms(kpi, then):
            continue
        # Under another name, it may be another KPI that has taken over this id.
        renamed = is_renamed(kpi, then)
        if renamed and fold(kpi.name) in used_names:
            continue
        now = unrounded(kpi, answers[kpi.name])
        rivals = old.values() if renamed else [old[then.name]]
        moved[kpi.name] = all(differ(now, rival) for rival in rivals)
    return moved


def differ(a: tuple[int, int], b: tuple[int, int]) -> bool:
    """Whether two `unrounded` answers are too far apart to be one figure."""
    return a[1] <= b[0] or b[1] <= a[0]


def unrounded(kpi: Quantity, answer: Decimal) -> tuple[int, int]:
    """The interval that rounds to an answer, in halves of the finest step."""
    middle, half_step = int(Fraction(answer) * 2 * 10**MAX_DECIMALS), 10 ** (MAX_DECIMALS - kpi.decimals)
    return middle - half_step, middle + half_step
