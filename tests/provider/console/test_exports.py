"""The exports and the board's report, from the console and from the commands."""

import csv
from io import BytesIO
from pathlib import Path

import openpyxl
import pytest
from support import harness, stored
from support.browser import check_page
from support.console_visitor import PASSWORD, signed_in, text
from support.sample_archive import rows_of, text_of
from typer.testing import CliRunner

from peerveil.cli.provider.exports import commands
from peerveil.errors import InputError, NotFoundError, StateError
from peerveil.provider.client.archive import RemoteArchive
from peerveil.provider.store.head_counts import count_heads

FIRST, SECOND, OPEN = "2025-Q1", "2025-Q2", "2025-Q3"


@pytest.fixture(scope="module")
def platform(tmp_path_factory):
    """Two periods of 20 among 24 members. One KPI is renamed between them, and 6 are listed afterwards."""
    platform = harness.Platform(tmp_path_factory.mktemp("platform"), harness.programme())
    members = platform.enrol(Mills=20)
    platform.invite(Mills=4)
    platform.play(FIRST)
    margin, days = harness.PROGRAMME["kpis"]
    platform.approve(harness.programme(kpis=[margin, days | {"id": "Days", "name": "Days to pay"}]))
    platform.open(SECOND)
    for number, member in enumerate(members):
        answers = harness.answers_of(number)
        member.submit({"Margin": answers["Margin"], "Days to pay": answers["Days"] + 50}, same_answers=True)
    platform.release(SECOND)
    platform.invite(Mills=6)
    platform.open(OPEN)
    yield platform
    platform.stop()


def command(folder, *line):
    arguments = [*map(str, line), "--folder", str(folder / "provider")]
    return CliRunner().invoke(commands, arguments, catch_exceptions=False).output


def read(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_all_periods_are_exported_alike_by_command_and_console_and_join(platform, tmp_path):
    said = command(platform.folder, "export", "--all", "--out", tmp_path / "statistics.csv")
    assert f"Wrote 1 of 1 release of {FIRST}" in said and f"Wrote 1 of 1 release of {SECOND}" in said
    names = "period", "kpi", "kpi_id", "unit", "group_id", "roster_size"
    number = str(platform.operator.groups().groups[0].id)
    assert [[row[name] for name in names] for row in read(tmp_path / "statistics.csv")] == [
        [FIRST, "Margin", "margin", "%", number, "20"],
        [FIRST, "Days", "days", "days", number, "20"],
        [SECOND, "Margin", "margin", "%", number, "20"],
        [SECOND, "Days to pay", "days", "days", number, "20"],
    ]
    console = signed_in(platform)
    for kind in ("statistics", "cuts"):
        reply = console.get(f"/all-periods/{kind}.csv")
        assert reply.content.endswith((tmp_path / f"{kind}.csv").read_bytes())
        assert f'filename="{kind}-all-periods.csv"' in reply.headers["content-disposition"]
    command(platform.folder, "export", FIRST, "--out", tmp_path / "statistics.csv")
    assert {row["period"] for row in read(tmp_path / "cuts.csv")} == {FIRST}


def test_exports_to_two_files_keep_their_own_cuts(platform, tmp_path):
    names = {"statistics": SECOND, "first": FIRST, "second": SECOND}
    for name, period in [*names.items()] * 2:
        command(platform.folder, "export", period, "--out", tmp_path / f"{name}.csv")
    assert {path.name: read(path)[0]["period"] for path in tmp_path.glob("*cuts*")} == {
        "cuts.csv": SECOND,
        "first-cuts.csv": FIRST,
        "second-cuts.csv": SECOND,
    }


def test_the_report_is_the_same_from_command_and_console_and_names_no_company(
    platform, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert f"board-report-{SECOND}.html and board-report-{SECOND}.xlsx" in command(platform.folder, "report")
    page, console = Path(f"board-report-{SECOND}.html").read_text(), signed_in(platform)
    assert (
        console.get(f"/periods/{SECOND}/report").text
        == console.get(f"/periods/{SECOND}/report.html").text
        == page
    )
    assert f"20 of 24 members took part in {SECOND}" in text_of(page)
    assert "has clearly moved on" in text_of(page) and "for the worse" in text_of(page)
    book = openpyxl.load_workbook(BytesIO(console.get(f"/periods/{SECOND}/report.xlsx").content))
    assert [row["Verdict"] for row in rows_of(book["Trend"]) if row["KPI id"] == "days"] == ["worse"] * 2
    assert "Company 0" not in page + str([list(sheet.values) for sheet in book])


def test_what_has_no_release_is_refused(platform, tmp_path):
    console = signed_in(platform)
    for path in ("report", "report.xlsx", "shares.csv"):
        assert "is open, and has no release" in text(console.get(f"/periods/{OPEN}/{path}"))
    assert "has not been opened" in text(console.get("/periods/2030/report"))
    assert "no such release" in text(console.get("/releases/999/statistics.csv"))
    with pytest.raises(StateError, match=f"has no release.*such as {SECOND}"):
        command(platform.folder, "report", OPEN, "--out", tmp_path / "report.html")
    with pytest.raises(InputError, match="either 2025-Q1 or --all"):
        command(platform.folder, "export", FIRST, "--all")
    with pytest.raises(NotFoundError, match="no such release"):
        RemoteArchive(platform.folder / "provider").releases([999])


def test_the_periods_page_leads_to_the_report_which_keeps_its_style(platform, page):
    signed_in(platform)
    page.goto(f"{platform.url}/console")
    page.get_by_label("Name").fill("operator")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("heading", name="Overview").wait_for()
    page.goto(f"{platform.url}/console/periods/{SECOND}")
    check_page(page, "console-period-with-report")
    page.get_by_role("link", name="Open the report").click()
    assert page.locator(".board .tiles").evaluate("tiles => getComputedStyle(tiles).display") == "grid"


def test_turnout_goes_by_the_last_count_of_the_list(platform_on_either):
    platform = platform_on_either
    platform.invite(Mills=16)
    platform.operator.open(FIRST)
    archive = RemoteArchive(platform.folder / "provider")
    for listed in (16, 17):
        with platform.provider.database.write() as connection:
            count_heads(connection, FIRST)
        platform.invite(Mills=1)
        assert [group.members for group in archive.turnout(FIRST).listed] == [listed]
    assert not archive.programmes and not archive.rosters(FIRST)


def test_what_0_1_0_released_is_exported_and_reported(tmp_path):
    with stored.served(Path(__file__).parents[2] / "stored" / "0.1.0.zip", tmp_path):
        command(tmp_path, "export", "--all", "--out", tmp_path / "statistics.csv")
        command(tmp_path, "report", "--out", tmp_path / "board.html")
    days = read(tmp_path / "statistics.csv")[1]
    assert [days[name] for name in ("period", "mean", "protection", "roster_size")] == [
        FIRST,
        "27.00",
        "exact",
        "15",
    ]
    report = text_of((tmp_path / "board.html").read_text())
    assert f"15 members took part in {FIRST}." in report and "Days 27.0" in report and "±" not in report
