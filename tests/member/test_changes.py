"""No edit of the programme lets an unchanged answer count as changed."""

from decimal import Decimal

import pytest
from support import edited_programmes, harness
from typer.testing import CliRunner

from peerveil.authority.publications import RegisterPublications
from peerveil.cli.main import app
from peerveil.errors import InputError, RefusedError
from peerveil.member.draft import make_draft
from peerveil.policy.rules import Reason
from peerveil.programme.programme import programme_toml
from peerveil.reports.html import render_html

MARGIN, DAYS = harness.PROGRAMME["kpis"]


def test_a_fact_that_stood_still_never_counts_as_changed():
    still = counted = 0
    for seed in range(400):
        history, last = [], {}
        for past, behind in edited_programmes.periods(seed):
            changed = make_draft(past.programme, past.period, past.answers, history).changed
            unmoved = {name for name, (fact, value) in behind.items() if last.get(fact) == value}
            assert not changed & unmoved, (seed, past.period)
            still, counted = still + len(unmoved), counted + len(changed) * bool(history)
            history.append(past)
            if not past.left_out:
                last |= dict(behind.values())
    assert min(still, counted) > 2000


@pytest.mark.parametrize(
    ("edit", "rate"),
    [({"name": "MARGIN"}, 1), ({"name": "Yield", "unit": "points"}, Decimal("1.7"))],
)
@pytest.mark.sampled
def test_an_edit_does_not_give_away_a_newcomer_to_exact_figures(make_platform, edit, rate):
    platform = make_platform(policy=harness.EXACT)
    platform.enrol(Retail=16)
    platform.play(members=platform.members[:15])
    platform.approve(harness.programme(kpis=[MARGIN | edit, DAYS], policy=harness.EXACT))
    platform.open("2025-Q2")
    for number, member in enumerate(platform.members):
        margin, days = harness.answers_of(number)["Margin"], harness.answers_of(number, 1)["Days"]
        member.submit({edit["name"]: margin * rate, "Days": days})
    [release] = platform.release("2025-Q2")
    assert release.figures[edit["name"]].withheld["mean"] is Reason.TOO_LITTLE_CHANGE
    assert release.figures["Days"].value("mean") == Decimal("28.5")


@pytest.mark.slow
def test_a_renamed_and_a_new_kpi_get_exact_figures_at_once_when_answers_move(platform):
    member, *_ = platform.enrol(Retail=15)
    platform.play()
    added = {"name": "Stock", "range": [0, 100], "decimals": 0}
    platform.approve(
        harness.programme(
            kpis=[MARGIN, DAYS | {"id": "days", "name": "Days to pay"}, added], policy=harness.EXACT
        )
    )
    platform.open("2025-Q2")
    for number, each in enumerate(platform.members):
        each.submit({"Margin": harness.answers_of(number, 1)["Margin"], "days": 50 + number, "Stock": number})
    platform.release("2025-Q2")
    report = member.report()
    figures = report.entries[-1].release.figures
    assert (figures["Days to pay"].value("mean"), figures["Stock"].value("mean")) == (57, 7)
    assert render_html(report).count("You in 2025-Q1") == 2


def approval(platform, *options, **changes):
    (path := platform.folder / "p.toml").write_text(programme_toml(harness.programme(**changes)))
    line = ["authority", "approve", str(path), *options, "--folder", f"{platform.folder}/authority"]
    return " ".join(CliRunner().invoke(app, line, catch_exceptions=False).output.split())


def test_the_authority_agrees_to_exact_figures_by_name(platform):
    for options in ([], ["--yes"], ["--figures", "protected"]):
        with pytest.raises(RefusedError, match="asks for exact figures"):
            approval(platform, *options, policy=harness.EXACT)
    with pytest.raises(InputError, match="has protected figures"):
        approval(platform, "--figures", "exact", name="Another")
    assert list(RegisterPublications(platform.authority).approved()) == [platform.programme.digest]
    shown = approval(platform, "--figures", "exact", policy=harness.EXACT, kpis=[MARGIN | {"unit": "points"}])
    assert all(each in shown for each in ("figures exact", "min_changed 5", "may wait a period"))
    assert platform.operator.status().programme != platform.programme.digest


def test_the_authority_is_shown_no_rule_that_is_not_in_force(platform):
    shown = approval(platform, kpis=[MARGIN | {"unit": "points"}])
    assert "figures protected" in shown
    assert not any(each in shown for each in ("min_changed", "min_rest_percent", "may wait a period"))
    assert "on these figures: min_changed." in approval(platform, policy={"min_changed": 7})
    assert "min_changed 7" in approval(platform, protocol="members", policy={"min_changed": 7})


def test_the_authority_is_shown_what_was_edited(platform):
    def approve(*kpis):
        return approval(platform, kpis=kpis)

    assert approve(MARGIN, DAYS).startswith("Approved")
    shown = approve(MARGIN | {"unit": "points", "range": [-50, 90]}, DAYS | {"name": "Wait"})
    assert "Margin unit, range Wait new" in shown
    assert "A new KPI or id gets noise of its own" in shown
    assert "renamed" not in shown
    shown = approve(DAYS | {"id": "days", "name": "Days to pay"})
    assert "Days to pay Days brought back" in shown
    assert shown.index("A renamed KPI must be the same figure") < shown.index("Approved")
