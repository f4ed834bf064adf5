"""What `peerveil authority approve` shows of a programme."""

from collections.abc import Sequence

from peerveil.benchmarking.protocols import unused_settings
from peerveil.cli.output import confirm, say, say_table
from peerveil.errors import InputError, RefusedError
from peerveil.programme.lineage import describe_edits
from peerveil.programme.programme import Programme
from peerveil.programme.working import formulas_in_words, rules_in_words
from peerveil.reports.programmes import allowed_in_words, changes_in_words, sums_in_words


def say_terms(programme: Programme) -> None:
    """What is asked, and what is released."""
    if programme.has_questionnaire:
        _say_questionnaire(programme)
    else:
        rows = [
            [kpi.name, kpi.unit, *(f"{end:,f}" for end in kpi.range), kpi.better] for kpi in programme.kpis
        ]
        say_table(["KPI", "Unit", "From", "To", "Better"], rows, right=["From", "To"])
    if programme.has_cuts:
        say(f"Beside the groups, figures are released for: {programme.cuts_in_words}.")
    _say_policy(programme)


def _say_questionnaire(programme: Programme) -> None:
    def part(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        filled = [column for column in range(len(header)) if any(row[column] for row in rows)]
        if rows:
            say(title)
            say_table([header[at] for at in filled], [[row[at] for at in filled] for row in rows])
            say("")

    part(
        "Questions. Their entries never leave the member.",
        ["Question", "Section", "Unit", "Allowed", "Required"],
        [
            [each.name, each.section, each.unit, allowed_in_words(each), "yes" * each.required]
            for each in programme.questions
        ],
    )
    part(
        "KPIs. Their figures are released, and for a choice its shares.",
        ["KPI", "Section", "Unit", "Allowed", "Required", "Better", "Also released"],
        [
            [
                kpi.name,
                kpi.section,
                kpi.unit,
                allowed_in_words(kpi),
                "yes" * kpi.required,
                kpi.better,
                sums_in_words(kpi),
            ]
            for kpi in programme.kpis
        ],
    )
    part("Formulas, which the member works out.", ["KPI", "Formula"], [*formulas_in_words(programme).items()])
    rules = zip(programme.checks, rules_in_words(programme), strict=True)
    part(
        "Checks, which run at the member. An error blocks a submission, and a warning asks.",
        ["Must hold", "Level", "Message"],
        [[rule, check.level, check.message] for check, rule in rules],
    )


def review_figures(programme: Programme, agreed: str) -> None:
    if programme.policy.figures == agreed:
        return
    if programme.policy.protects:
        raise InputError("Nothing was approved: the programme has protected figures. Leave out --figures.")
    raise RefusedError(
        "Nothing was approved: the programme asks for exact figures. From those a reader can often work out "
        "the largest answer, or a newcomer's, and sharpen earlier protected figures. To agree to that, give "
        '--figures exact. Otherwise have the operator remove figures = "exact".'
    )


def _say_policy(programme: Programme) -> None:
    policy, unused = programme.policy, unused_settings(programme)
    say_table(["Release policy", "Value"], [row for row in policy if row[0] not in unused], right=["Value"])
    if raised := sorted(unused & policy.model_dump(exclude_defaults=True).keys()):
        say(f"Raised, but without effect on these figures: {', '.join(raised)}.")


def review_kpis(programme: Programme, approved: Sequence[Programme], agreed: bool) -> None:
    """Members take a renamed KPI for the same figure, which only a reader of both names can judge."""
    edits = describe_edits(programme.kpis, [each.kpis for each in approved])
    if edits:
        rows = [[edit.name, edit.former_name, ", ".join(edit.unlike)] for edit in edits]
        say_table(["Edited KPI", "Former name", "Changes"], rows)
    if changes := changes_in_words(programme, approved):
        say("")
        say_table(["Edited", "Change", "Was", "Now"], changes)
    known = {kpi.key for each in approved for kpi in each.kpis}
    if programme.policy.protects and known and {kpi.key for kpi in programme.kpis} - known:
        say("A new KPI or id gets noise of its own. Refuse one that asks what another asks, or has asked.")
    if any(edit.unlike for edit in edits) and "min_changed" not in unused_settings(programme):
        say("A KPI with changes cannot be compared with earlier answers, so its figures may wait a period.")
    if any(edit.former_name for edit in edits):
        say("A renamed KPI must be the same figure on the same scale. If it is not, it needs a new id.")
        confirm("Is each renamed KPI the same figure as before?", agreed)
