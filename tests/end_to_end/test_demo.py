"""`peerveil demo`, whose files must equal a plain reference worked out from the table alone."""

import csv
import itertools
import random
import re
import signal
import subprocess
from collections import defaultdict
from datetime import date
from decimal import ROUND_HALF_EVEN, Decimal
from fractions import Fraction
from operator import attrgetter
from pathlib import Path
from statistics import mean, stdev

import httpx2
import pytest
from support import reference
from support.real_processes import PEERVEIL

from peerveil.demo.fitting import Overrides
from peerveil.demo.from_table import scenario_from_table
from peerveil.demo.play import prepare_folder
from peerveil.errors import InputError, StateError
from peerveil.member.member import Member
from peerveil.policy.figures import FIGURES, SUMS
from peerveil.programme.programme import load_programme
from peerveil.spreadsheets.reader import NO_OPTIONS
from peerveil.spreadsheets.writing import write_table

SP500 = [
    "Price",
    "Price/Earnings",
    "Dividend Yield",
    "Earnings/Share",
    "52 Week Low",
    "EBITDA",
    "Price/Sales",
    "Price/Book",
]


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def demo(out, *arguments):
    done = subprocess.run([*PEERVEIL, "demo", *arguments, "--out", out], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def answers_by_group(table, id_column, out):
    """For each row of statistics.csv, the row, its KPI and the rounded answers behind it."""
    kpis = {kpi.name: kpi for kpi in load_programme(out / "programme.toml").kpis}
    group_of, groups = {row["id"]: row["group"] for row in rows_of(out / "groups.csv")}, defaultdict(list)
    for row in rows_of(table):
        groups[group_of[row[id_column]]].append(row)
    statistics = rows_of(out / "statistics.csv")
    assert sorted((row["group"], row["kpi"]) for row in statistics) == sorted(
        (g, k) for g in groups for k in kpis
    )
    assert min(map(len, groups.values())) >= 25
    for row in statistics:
        yield row, kpis[row["kpi"]], answers_to(kpis[row["kpi"]], groups[row["group"]])


def answers_to(kpi, companies):
    cells = [company[kpi.name] for company in companies if company[kpi.name]]
    return [Decimal(cell).quantize(Decimal(10) ** -kpi.decimals, ROUND_HALF_EVEN) for cell in cells]


def is_as_exported(cell, value, kpi):
    """With two more decimals than the KPI, or with 15 digits."""
    rounding = max(Fraction(1, 2 * 10 ** (kpi.decimals + 2)), abs(Fraction(value)) / 10**14)
    return abs(Fraction(cell) - Fraction(value)) <= rounding


def assert_equals_reference(row, kpi, answers, policy):
    expected = reference.figures(kpi, answers, len(answers), policy)
    assert row["answers"] == str(expected.answers or "")
    for figure in FIGURES:
        value = expected.value(figure)
        assert not row[figure] if value is None else is_as_exported(row[figure], value, kpi)
    assert bool(row["withheld"]) == bool(expected.withheld)


def assert_within_reach_of_the_draws(row, kpi, answers, policy):
    """The demo erases its keys. But a figure is highest and lowest where factors and draws are."""
    ends = [
        reference.protected(kpi, answers, policy, factors, dict.fromkeys(FIGURES, [draw] * 4))
        for factors in itertools.product([Fraction(5, 8), Fraction(11, 8)], repeat=2)
        for draw in (0, 1)
    ]
    assert row["answers"] == str(ends[0].answers or "")
    assert {figure for figure in FIGURES if row[figure]} == ends[0].exact.keys()
    for figure in ends[0].exact:
        values = [each.value(figure) for each in ends]
        least = 0 if figure == "stddev" else min(values)  # the variance is not linear in the factors
        rounding = Decimal(row[f"{figure}_margin"] or 0)
        if not least - rounding <= Decimal(row[figure]) <= max(values) + rounding:
            assert figure in ("best_in_class", "highest_five", "lowest_five")  # held to a less noisy figure
            others = (other for other in ends[0].exact if other != figure)
            assert any(
                abs(Decimal(row[figure]) - Decimal(row[other])) <= rounding + Decimal(row[f"{other}_margin"])
                for other in others
            )


def check_statistics(table, id_column, out, figures):
    policy, textbook = load_programme(out / "programme.toml").policy, []
    for row, kpi, answers in answers_by_group(table, id_column, out):
        check = assert_equals_reference if figures == "exact" else assert_within_reach_of_the_draws
        check(row, kpi, answers, policy)
        if row["mean"]:
            textbook.append(is_as_exported(row["mean"], mean(map(Fraction, answers)), kpi))
    assert (policy.figures, mean(textbook) > 0.5) == (figures, figures == "exact")


def check_cuts(table, id_column, out, criteria):
    """Each cut of 20 has its figures, unless fewer than five companies set it apart from another roster."""
    programme, companies = (
        load_programme(out / "programme.toml"),
        {row[id_column]: row for row in rows_of(table)},
    )
    kpis, cuts, groups = {kpi.name: kpi for kpi in programme.kpis}, defaultdict(set), defaultdict(set)
    for company, row in companies.items():
        for name in ["All members", *(f"{each}: {row[each]}" for each in criteria if row[each])]:
            cuts[name].add(company)
    for row in rows_of(out / "groups.csv"):
        groups[row["group"]].add(row["id"])
    rows = rows_of(out / "cuts.csv")
    released = {row["group"] for row in rows}
    assert list(rows[0]) == list(rows_of(out / "statistics.csv")[0])
    assert "All members" in released and len(rows) == len(released) * len(kpis)
    rosters = [*groups.values(), *(cuts[name] for name in released)]
    for name, its in cuts.items():
        assert (name in released) == (
            len(its) >= 20 and not any(0 < len(its ^ each) < 5 for each in rosters)
        ), name
    for row in rows:
        answers = answers_to(kpis[row["kpi"]], [companies[company] for company in cuts[row["group"]]])
        assert_within_reach_of_the_draws(row, kpis[row["kpi"]], answers, programme.policy)


FIGURE_OPTIONS = {"protected": [], "exact": ["--figures", "exact"]}


@pytest.mark.parametrize("figures", ["protected", pytest.param("exact", marks=pytest.mark.slow)])
def test_the_sp500_figures_follow_the_reference(real_data, tmp_path, figures):
    table, columns = real_data / "sp500_financials.csv", ["--criteria", "Sector,Market Cap", "--kpis"]
    options = FIGURE_OPTIONS[figures] or ["--cuts", "Sector"]
    (earlier := tmp_path / "report-1-Earlier.html").write_text("Made with Peerveil.")
    (own := tmp_path / "report-1-notes.html").write_text("My notes")
    demo(tmp_path, table, "--id", "Symbol", *columns, ",".join(SP500), *options)
    assert own.exists() and not earlier.exists()
    check_statistics(table, "Symbol", tmp_path, figures)
    if figures == "exact":
        assert not (tmp_path / "cuts.csv").exists()
    else:
        check_cuts(table, "Symbol", tmp_path, ["Sector"])


@pytest.mark.slow
@pytest.mark.parametrize("figures", FIGURE_OPTIONS)
def test_the_uk_figures_follow_the_reference(real_data, tmp_path, figures):
    table = real_data / "uk_gender_pay_gap_2021.csv"
    kpis = [name for name in rows_of(table)[0] if name.endswith(("Percent", "Quartile"))]
    assert len(kpis) == 14
    demo(
        tmp_path,
        table,
        "--id",
        "EmployerId",
        "--criteria",
        "SicSection,EmployerSize,PostcodeArea",
        "--kpis",
        ",".join(kpis),
        *(FIGURE_OPTIONS[figures] or ["--cuts", "SicSection,EmployerSize"]),
    )
    assert len(rows_of(tmp_path / "groups.csv")) == len(rows_of(table))
    check_statistics(table, "EmployerId", tmp_path, figures)
    if figures == "protected":
        check_cuts(table, "EmployerId", tmp_path, ["SicSection", "EmployerSize"])


@pytest.mark.slow
@pytest.mark.parametrize("orchestration", ["wait", "interval", "notify"])
def test_the_sp500_figures_are_exact_under_the_members_protocol(real_data, tmp_path, orchestration):
    table = real_data / "sp500_financials.csv"
    options = ["--protocol", "members", "--orchestration", orchestration, "--figures", "exact"]
    demo(
        tmp_path,
        table,
        "--id",
        "Symbol",
        "--criteria",
        "Sector,Market Cap",
        "--kpis",
        ",".join(SP500),
        *options,
    )
    for row, kpi, answers in answers_by_group(table, "Symbol", tmp_path):
        values = list(map(Fraction, answers))
        dominated = kpi.range[0] >= 0 and 10 * sum(value**2 for value in values) >= 3 * sum(values) ** 2
        assert row["answers"] == (str(len(values)) if len(values) >= 10 else "")
        for figure, least, expected in (("mean", 12, mean), ("stddev", 20, stdev)):
            if len(values) < least or dominated:
                assert row[figure] == ""
            else:
                assert is_as_exported(row[figure], expected(values), kpi)
        assert row["median"] == ""


@pytest.mark.slow
def test_the_generated_demo_has_figures_and_can_keep_serving(tmp_path):
    with subprocess.Popen(
        [*PEERVEIL, "demo", "--serve", "--out", tmp_path], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            printed = "".join(itertools.takewhile(lambda line: "Commands take" not in line, process.stdout))
            console, link = (
                re.search(rf"{label}: +(\S+)", printed)[1] for label in ("Console", "Invitation")
            )
            assert "Sign in" in httpx2.get(console, follow_redirects=True, trust_env=False).text
            visitor = Member.join(link, tmp_path / "visitor")
            assert len(visitor.report().entries) == 3
            assert visitor.submit({"Revenue": 900_000, "fte": 20}).sequence == 1
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    statistics = rows_of(tmp_path / "statistics.csv")
    assert sum(bool(row["median"] and row["best_in_class"]) for row in statistics) > len(statistics) / 2
    assert len(list(tmp_path.glob("report-*.html"))) == 3
    assert {row["kpi"] for row in statistics if row["pooled"]} == {"Operating margin", "Revenue per employee"}
    assert {row["kpi"] for row in statistics if row["total"]} == {"Apprentices"}
    assert any(row["median"] for row in statistics if row["kpi"] == "Revenue growth")
    assert len({row["kpi"] for row in rows_of(tmp_path / "shares.csv") if row["percent"]}) == 3


@pytest.mark.slow
def test_the_generated_demo_runs_under_the_members_protocol_without_pooled_ratios(tmp_path):
    assert "Pooled ratios are left out" in demo(tmp_path, "--protocol", "members")
    statistics = rows_of(tmp_path / "statistics.csv")
    assert {row["kpi"] for row in statistics if row["total"] or row["pooled"]} == {"Apprentices"}
    assert any(row["percent"] for row in rows_of(tmp_path / "shares.csv"))


EXAMPLES = {
    "hospitals": (
        {"Type": "General", "Ownership": "Public", "Licensed beds": 400},
        "beds=350 discharges=16000 bed_days=85000 day_cases=5000 revenue=120e6 costs=118e6 staff_costs=70e6 "
        "agency_costs=3e6 nurses=420 vacancies=30 readmissions=1200 falls=90 NursingStudents=80",
    ),
    "staff-survey": (
        {"Sector": "Retail", "Size": "50 to 249", "Region": "North"},
        "headcount=200 fte=140 managers=25 women_managers=9 leavers=30 resignations=18 sick_days=2400 "
        "pay_women=24 pay_men=27 training=90000 Vacancies=40 PlannedPayRise=3",
    ),
}
"""Each one's criteria, and typical entries."""


@pytest.mark.parametrize("example", EXAMPLES)
@pytest.mark.slow
def test_an_example_plays_to_a_figure_for_every_kpi(tmp_path, example):
    path, (criteria, typical) = Path(__file__).parents[2] / "examples" / f"{example}.toml", EXAMPLES[example]
    programme, chance = load_programme(path), random.Random(1)
    numbers = {name: float(value) for name, value in re.findall(r"(\w+)=(\w+)", typical)}
    choices = [each for each in programme.asked if each.options]
    for name in ("before.csv", "now.csv"):
        rows = (
            [
                f"Number {row}",
                *criteria.values(),
                *(round(value * chance.uniform(0.85, 1.15), 1) for value in numbers.values()),
                *(each.options[row % 2] for each in choices),
            ]
            for row in range(20)
        )
        write_table(tmp_path / name, ["Name", *criteria, *numbers, *(each.name for each in choices)], rows)
    options = ["--programme", path, "--id", "Name", "--previous", tmp_path / "before.csv"]
    out = tmp_path / "out"
    assert "with 20 of its 20 rows" in demo(out, tmp_path / "now.csv", *options)
    statistics = rows_of(out / "statistics.csv")
    for column, wanted in (
        ("median", lambda kpi: not kpi.options),
        *((each, attrgetter(each)) for each in SUMS),
    ):
        assert [row["kpi"] for row in statistics if row[column]] == [
            kpi.name for kpi in filter(wanted, programme.kpis)
        ]
    assert {row["kpi"] for row in rows_of(out / "shares.csv") if row["percent"]} == {
        each.name for each in choices
    }


@pytest.mark.slow
def test_the_generated_demo_can_have_exact_figures(tmp_path):
    demo(tmp_path, "--figures", "exact")
    rows = [row for row in rows_of(tmp_path / "statistics.csv") if row["best_in_class"]]
    assert load_programme(tmp_path / "programme.toml").policy.figures == "exact"
    assert {row["highest_five"] for row in rows} == {""}


def test_the_demo_refuses_a_cut_by_another_column_and_spares_a_users_cuts_csv(tmp_path):
    (table := tmp_path / "table.csv").write_text("\n".join(["id,Land,X", *(f"{n},A,{n}" for n in range(30))]))
    with pytest.raises(InputError, match="--cuts: 'Land' is not among the criteria"):
        scenario_from_table(table, NO_OPTIONS, "id", [], ["X"], Overrides(cuts=["Land"]), date(2027, 1, 1))
    (tmp_path / "cuts.csv").write_text("budget,cut")
    with pytest.raises(StateError, match=r"cuts\.csv is not an earlier demo's"):
        prepare_folder(tmp_path, [])


def test_a_programme_is_worked_out_from_the_table(tmp_path):
    lines = [f"{n},{n - 20},{n / 7:.8f},{n * 10**13}.1234567," for n in range(30)]
    (tmp_path / "table.csv").write_text("\n".join(["id,Signed,Fine,Huge,Empty", *lines]))
    scenario = scenario_from_table(
        tmp_path / "table.csv",
        NO_OPTIONS,
        "id",
        [],
        ["signed", "Fine", "Huge", "Empty"],
        Overrides(),
        date(2027, 1, 1),
    )
    assert [(kpi.name, kpi.range, kpi.decimals) for kpi in scenario.programme.kpis] == [
        ("Signed", (-100, 10), 0),
        ("Fine", (0, 10), 6),
        ("Huge", (0, 10**15), 4),
        ("Empty", (0, 1), 0),
    ]
    assert scenario.notes[-1] == "Huge: 30 answers are rounded to 4 decimals, half to even."
