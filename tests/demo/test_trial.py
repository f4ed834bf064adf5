"""Trying a programme on a table: which rows play, in which period, and what the operator is told."""

from datetime import date
from decimal import Decimal
from importlib.resources import files
from unittest.mock import ANY

import pytest
from typer.testing import CliRunner

from peerveil.cli.main import app
from peerveil.demo.association import generate_association
from peerveil.demo.fitting import Overrides, fit
from peerveil.demo.play import prepare_folder
from peerveil.demo.trial import try_programme
from peerveil.errors import InputError, StateError
from peerveil.programme.programme import parse_programme
from peerveil.programme.working import work_out
from peerveil.spreadsheets.reader import ReadOptions

STARTER = files("peerveil.provider").joinpath("starter.toml").read_text()
HEADER = "Firm,Sector,Staff,Operating margin,Revenue,exports,fte,Works council"
TODAY = date(2027, 2, 1)


@pytest.fixture
def trial(tmp_path):
    def run(*tables, programme=STARTER, **options):
        (tmp_path / "p.toml").write_text(programme)
        paths = [tmp_path / f"table{number}.csv" for number in range(len(tables))]
        for path, lines in zip(paths, tables, strict=True):
            path.write_text("\n".join(lines), encoding="utf-8")
        return try_programme(tmp_path / "p.toml", paths, ReadOptions(**options), "Firm", Overrides(), TODAY)

    return run


def found(scenario, effect):
    return [(each.row, each.about, each.reason) for each in scenario.findings if each.effect == effect]


def test_a_row_that_a_member_could_not_send_is_left_out_with_its_reason(trial):
    scenario = trial(
        [
            HEADER,
            "Good,A,10,3.5,900,300,9,Ja",
            "Check,A,10,3.5,900,901,9,",
            "",
            "Required,A,10,,900,300,9,",
            "Range,A,10,101,900,300,9,",
            "Word,A,10,high,900,300,9,",
            "Choice,A,10,3.5,900,300,9,perhaps",
            "Criterion,A,many,3.5,900,300,9,",
            "Empty,A,10,,,,,",
            "Dollars,A,10,3.5,$900,300,9,",
        ]
    )
    assert found(scenario, "left out") == [
        (
            3,
            "Revenue from abroad, Revenue",
            "Revenue from abroad is part of revenue, so it cannot be larger.",
        ),
        (5, "Operating margin", "An entry is required."),
        (6, "Operating margin", "101 is outside the range -100 to 100 %"),
        (7, "Operating margin", "'high' is not a number. Correct it."),
        (
            8,
            "Works council",
            "'perhaps' is not among the options. Give one of 'Yes', 'No', or leave it blank.",
        ),
        (9, "Staff", "'many' is not a number. Correct it."),
        (10, "", "Every entry is blank."),
        (11, "Revenue", ANY),
    ]
    entries = {"Revenue": 900, "Revenue from abroad": 300, "Full-time equivalents": 9, "Works council": 1}
    assert scenario.periods == {"2026-Q4": {"Good": entries | {"Operating margin": Decimal("3.5")}}}
    assert [(each.id, each.criteria) for each in scenario.companies] == [
        ("Good", {"Sector": "A", "Staff": 10})
    ]
    assert "Rows left out: 8" in scenario.notes


def test_warnings_blanks_and_rounding_are_summed_up_by_reason(trial):
    notes = "\n".join(
        trial(
            [HEADER, *(f"F{n},A,10,{40 + n},900,300,{n % 2},y" for n in range(4)), "G,A,1,2.25,1,1,1,n"]
        ).notes
    )
    assert "Rows with a warning: 4\n       4  Operating margin: it is outside the usual -10 to 30" in notes
    assert "to 30 (rows 2, 3, 4, ...)" in notes
    assert "2  Revenue per employee: it would divide by zero (rows 2, 4)" in notes
    assert "1  Operating margin: it is rounded to 1 decimals (row 6)" in notes
    assert "Give that table with --previous" in notes


def test_previous_sees_what_the_same_company_sent_for_the_period_before(trial):
    scenario = trial(
        [HEADER, "Acme,A,10,1,100,,10,", "Stopped,A,10,1,100,101,10,", "Gone,A,10,1,100,,10,"],
        [HEADER, "ACME,B,10,1,110,,21,", "Stopped,A,10,1,100,,21,"],
    )
    assert {period: list(entries) for period, entries in scenario.periods.items()} == {
        "2026-Q3": ["Acme", "Gone"],
        "2026-Q4": ["Acme", "Stopped"],
    }
    assert scenario.companies[0].criteria["Sector"] == "B"
    assert [(row, about) for row, about, _ in found(scenario, "warning")] == [(2, "Full-time equivalents")]
    assert [row for row, about, _ in found(scenario, "blank") if about == "Revenue growth"] == [3]
    assert scenario.programme.policy.min_interval == 0


def test_headings_may_carry_a_unit_and_options_may_look_like_blanks(trial):
    scenario = trial(
        [
            "Firm;Sector;Staff;Operating margin (%);revenue (TEUR);Orders expected next period;"
            "Obstacles to growth",
            'A;A;10;3,5;1.200,5;Not applicable;"Finance; demand"',
            "B;A;10;1;unknown;unknown;None of these",
        ],
        programme=STARTER.replace("About the same", "Not applicable"),
        blank=["unknown"],
    )
    assert [list(entries.values()) for entries in scenario.periods["2026-Q4"].values()] == [
        [1_200_500, Decimal("3.5"), 0b10, 0b1001],
        [1, 0],
    ]


def test_a_missing_column_is_named_beside_its_likely_misspelling(trial):
    notes = trial(["Firm,Sector,Staff,Operating margin,Revenu", "A,A,10,3,900"]).notes
    assert any(note.startswith("No column, and so blank in every row: 'Revenue', ") for note in notes)
    assert "If the column 'Revenu' is 'Revenue', rename it." in notes


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["Firm,Sector,Staff,Revenue", "A,A,1,2"], "no column for what the programme requires: 'Operating m"),
        (["Firm,Sector,Staff,X", "A,A,1,2"], "no column for anything .* other columns are 'X'"),
        (["Firm,Staff,Operating margin", "A,1,2"], "no column 'Sector'"),
        (["Firm,Sector,Operating margin", "A,A,2"], "no column 'Staff'"),
        (["Firm;Sector;Staff;Operating margin;Revenue", "A;A;1;2;1.200"], "row 2.* Give --decimal"),
    ],
)
def test_what_concerns_a_whole_column_is_refused(trial, lines, message):
    with pytest.raises(InputError, match=message):
        trial(lines)


@pytest.mark.parametrize(
    ("calendar", "played", "one_open", "periods", "is_moved"),
    [
        ('first = "2026-Q1"', 1, False, ["2026-Q4"], False),
        ('first = "2026-Q1"', 1, True, ["2026-Q4", "2027-Q1"], False),
        ('first = "2030-Q1"\nlast = "2031-Q1"', 1, False, ["2026-Q4"], True),
        ('first = "2019-Q1"\nlast = "2019-Q3"', 2, False, ["2019-Q2", "2019-Q3"], False),
        ('first = "2019-Q1"\nlast = "2019-Q1"', 1, True, ["2018-Q4", "2019-Q1"], True),
    ],
)
def test_any_calendar_can_be_played_today(calendar, played, one_open, periods, is_moved):
    text = STARTER.replace('first = "2026-Q1"', calendar).replace("automatic = false", "automatic = true")
    fitted = fit(parse_programme(text), Overrides(), TODAY, played, one_open)
    assert [fitted.programme.calendar.begun_period(name, TODAY).name for name in fitted.periods] == periods
    assert (bool(fitted.notes), fitted.programme.calendar.automatic) == (is_moved, False)


def test_options_replace_the_programmes_settings_and_drop_what_they_rule_out():
    written = parse_programme(STARTER.replace("# cuts", "cuts"))
    assert fit(written, Overrides(), TODAY, 1, False).programme.digest == written.digest
    programme, _, notes = fit(written, Overrides("members", "exact", 20), TODAY, 1, False)
    assert (programme.protocol, programme.policy.figures, programme.groups.min_size) == (
        "members",
        "exact",
        20,
    )
    assert [note.split(":")[0] for note in notes] == ["Cuts are left out", "Pooled ratios are left out"]
    assert [summand.role for kpi in programme.kpis for summand in kpi.summands] == ["total"]
    with pytest.raises(InputError, match="Leave out --cuts"):
        fit(written, Overrides(figures="exact", cuts=["Sector"]), TODAY, 1, False)
    with pytest.raises(InputError, match="--min-size of 15 or more"):
        fit(written, Overrides(min_size=0), TODAY, 1, False)


def test_the_generated_members_pass_their_programmes_checks():
    scenario = generate_association(TODAY, 3, Overrides(), one_under_way=True)
    sent = [*scenario.periods["2026-Q3"].values(), *scenario.early_answers.values()]
    assert not any(work_out(scenario.programme, entries).findings for entries in sent)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("t.csv --id Firm --programme p.toml", "1 rows can be played for"),
        ("t.csv --id Firm --programme p.toml --kpis X", "Leave out --criteria, --kpis and --lower"),
        ("t.csv --programme p.toml", "give a table, --id and --programme"),
        ("t.csv --id Firm --kpis Revenue --previous t.csv", "give a table, --id and --programme"),
    ],
)
def test_the_command_says_why_it_cannot_play(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.toml").write_text(STARTER)
    (tmp_path / "t.csv").write_text(f"{HEADER}\nA,A,1,2,3,2,1,y\n=B,A,1,200,3,2,1,y")
    for _ in range(2):
        assert message in str(CliRunner().invoke(app, ["demo", *arguments.split()]).exception)
    if "rows" in message:
        assert (
            ",3,'=B,left out,Operating margin,200 is" in (tmp_path / "peerveil-demo/findings.csv").read_text()
        )


@pytest.mark.parametrize("name", ["findings.csv", "shares.csv", "programme.toml"])
def test_a_users_own_file_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(StateError, match="is not an earlier demo's"):
        prepare_folder(tmp_path, [])
