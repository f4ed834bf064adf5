"""What the authority and the operator see of a questionnaire."""

import csv
import re

import pytest
from support import harness
from support.console_visitor import signed_in, text
from typer.testing import CliRunner

from peerveil.cli.main import app
from peerveil.errors import InputError
from peerveil.programme.programme import programme_toml
from peerveil.reports.programmes import changes_in_words

AMOUNT = {"range": [0, 1000], "decimals": 0}
REVENUE, COSTS = ({"name": name, "section": "Finance"} | AMOUNT for name in ("Revenue", "Costs"))
RATIO = {"name": "Cost share", "formula": "100 * costs / revenue", "pooled": True} | AMOUNT
STAFF = {"name": "Staff", "total": True} | AMOUNT
SITE = {"name": "Site", "kind": "choice", "choices": ["Owned", "<i>Leased", "Shared"]}
CHECK = {"rule": "costs <= revenue or (revenue = 0 and costs > 0)", "message": "Costs are too high."}
RULE = "Costs ≤ Revenue or Revenue = 0 and Costs > 0"


def questionnaire(**changes):
    parts = {
        "questions": [REVENUE | {"required": True}, COSTS],
        "kpis": [RATIO, STAFF, SITE],
        "checks": [CHECK],
    }
    return harness.programme(**parts | changes)


def command(folder, *line):
    said = CliRunner().invoke(app, [*map(str, line), "--folder", str(folder)], catch_exceptions=False)
    return " ".join(said.output.split())


def test_from_the_approval_to_the_exports(platform, tmp_path):
    (path := tmp_path / "p.toml").write_text(programme_toml(questionnaire()), encoding="utf-8")
    read_first = command(platform.folder / "authority", "authority", "approve", path).split("Approved")[0]
    console = signed_in(platform)
    described = text(console.get("/programme"))
    for expected in ("100 × Costs ÷ Revenue", "Costs are too high.", "Costs ≤ Revenue or", "Leased; Shared"):
        assert expected in read_first
        assert expected in described
    assert "Revenue Finance 0 to 1,000 yes" in read_first
    assert "Cost share Finance 0 to 1,000 pooled Staff 0 to 1,000 total" in read_first
    assert all(each in described for each in ("Revenue Required", "Cost share Pooled", "needs 20 answers"))

    members = platform.enrol(Mills=20)
    platform.open()
    for number, member in enumerate(members):
        entries = {"Revenue": 500, "Costs": 200 + 5 * number, "Staff": number or 1000}
        member.submit(entries | {"Site": SITE["choices"][number % 2]})
    platform.release()

    export = platform.provider.folder, "provider", "export", "--out", tmp_path / "statistics.csv"
    with pytest.raises(InputError, match="cuts and the shares would both go"):
        command(*export, "--shares-out", tmp_path / "cuts.csv")
    command(*export)
    (ratio, staff), shares = (
        list(csv.DictReader((tmp_path / name).read_text("utf-8-sig").splitlines()))
        for name in ("statistics.csv", "shares.csv")
    )
    assert 35 < float(ratio["pooled"]) < 65  # 49.5, and as far as stretch and noise can move it
    assert staff["withheld"].endswith("total: dominance in the sum")
    assert [row["group"] for row in shares[::3]] == ["All members", "Sector: Mills"]  # the only group, once
    assert console.get("/periods/2025-Q1/shares.csv").content.endswith((tmp_path / "shares.csv").read_bytes())

    period = console.get("/periods/2025-Q1")
    assert "Shares for Excel" in text(period)
    [release] = re.findall(r'"/console(/releases/\d+)"', period.text)
    shown = console.get(release)
    assert f"Cost share 20 {ratio['pooled']} ±{ratio['pooled_margin']} Staff 20 – h" in text(shown)
    assert f"Site 20 Owned {float(shares[0]['percent']):.0f}%" in text(shown)
    assert "<i>" not in shown.text
    assert len(console.get(f"{release}/shares.csv").text.splitlines()) == 4


def test_edits_are_shown_as_they_were_and_as_they_are():
    edited = questionnaire(
        questions=[REVENUE | {"unit": "kEUR"}, COSTS],
        kpis=[
            RATIO | {"formula": "costs / revenue"},
            STAFF | {"total": False},
            SITE | {"choices": ["A", "B"]},
        ],
        checks=[CHECK | {"level": "warning"}],
    )
    assert changes_in_words(edited, [questionnaire()]) == [
        ("Revenue", "unit", "", "kEUR"),
        ("Cost share", "formula", "100 × Costs ÷ Revenue", "Costs ÷ Revenue"),
        ("Staff", "sums", "total", "none"),
        ("Site", "choices", "One of: Owned; <i>Leased; Shared", "One of: A; B"),
        ("A check", "removed", f"{RULE} (error)", ""),
        ("A check", "added", "", f"{RULE} (warning)"),
    ]
    assert changes_in_words(edited, [questionnaire(), edited]) == changes_in_words(edited, []) == []
