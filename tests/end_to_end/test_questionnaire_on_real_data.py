"""Raw figures from public tables through the real platform, against a reference from the table alone."""

import csv
from collections import defaultdict
from datetime import date
from decimal import Decimal
from fractions import Fraction

import pytest
from rich.progress import Progress
from support.expected import draw_keys, expected_figures

from peerveil.demo.fitting import Overrides
from peerveil.demo.platform import LocalPlatform
from peerveil.demo.play import Play
from peerveil.demo.trial import try_programme
from peerveil.provider.provider import Provider
from peerveil.spreadsheets.reader import ReadOptions

BANKS = """
name = "Brazilian lenders"
cuts = ["TCB", "UF"]
calendar = { every = "quarter", first = "2019-Q2", last = "2019-Q2" }
criteria = [{ name = "TCB", boundary = true }, { name = "SR" }, { name = "UF" }]
questions = [
  { id = "assets", name = "Ativo Total", range = [0, 2_000_000_000], decimals = 0, required = true },
  { id = "loans", name = "Carteira de Crédito Classificada", range = [0, 2_000_000_000], decimals = 0 },
  { id = "equity", name = "Patrimônio Líquido", range = [0, 200_000_000], decimals = 0 },
  { id = "profit", name = "Lucro Líquido", range = [-20_000_000, 20_000_000], decimals = 0 },
]
checks = [
  { rule = "loans <= assets", message = "Loans are among the assets." },
  { rule = "profit <= equity / 2", message = "That is a large profit.", level = "warning" },
]
[[kpis]]
name = "Return on equity"
formula = "200 * profit / equity"
range = [-100, 100]
decimals = 1
better = "higher"
pooled = true
[[kpis]]
name = "Loans to assets"
formula = "100 * loans / assets"
range = [0, 100]
decimals = 1
[[kpis]]
name = "Liabilities"
formula = "(assets - equity) / 1000"
range = [0, 2_000_000]
decimals = 1
total = true
[[kpis]]
name = "Número de Postos de Atendimento"
range = [0, 10_000]
decimals = 0
total = true
[[kpis]]
id = "TC"
name = "Control"
kind = "choice"
choices = ["1", "2", "3"]
"""

BUILDINGS = """
name = "Seattle's buildings"
cuts = ["PrimaryPropertyType", "CouncilDistrictCode"]
calendar = { every = "year", first = "2016", last = "2016" }
groups = { min_size = 60 }
criteria = [
  { name = "PrimaryPropertyType", boundary = true },
  { name = "CouncilDistrictCode" },
  { name = "NumberofFloors", kind = "amount" },
]
questions = [
  { id = "area", name = "PropertyGFATotal", range = [1, 10_000_000], decimals = 0, required = true },
  { id = "parking", name = "PropertyGFAParking", range = [0, 10_000_000], decimals = 0 },
  { id = "energy", name = "SiteEnergyUse", unit = "kBtu", range = [0, 1e9], decimals = 0, required = true },
  { id = "power", name = "Electricity(kBtu)", range = [0, 1e9], decimals = 0 },
]
checks = [
  { rule = "power <= 1.01 * energy", message = "Electricity is part of all energy." },
  { rule = "2 * parking <= area", message = "That is mostly parking.", level = "warning" },
]
[[kpis]]
name = "Energy per square foot"
formula = "energy / (area - parking)"
range = [1, 500]
decimals = 1
better = "lower"
pooled = true
[[kpis]]
name = "Electric share"
formula = "min(100, 100 * power / energy)"
range = [0, 100]
decimals = 0
[[kpis]]
name = "TotalGHGEmissions"
range = [0, 20_000]
decimals = 1
better = "lower"
total = true
[[kpis]]
name = "DefaultData"
kind = "yes-no"
[[kpis]]
name = "ComplianceStatus"
kind = "choice"
choices = ["Compliant", "Non-Compliant", "Missing Data", "Error - Correct Default Data"]
"""
STATUSES = ["Compliant", "Non-Compliant", "Missing Data", "Error - Correct Default Data"]


def rounded(value, decimals):
    return None if value is None else Decimal(round(value * 10**decimals)).scaleb(-decimals)


def ratio(above, below, decimals, low, high):
    value = rounded(Fraction(above, below), decimals) if above is not None and below else None
    return value if value is not None and low <= value <= high else None


def bank(row):
    """Its answers and the sides of its pooled ratio, or nothing if it cannot be sent."""
    assets, loans, equity, profit, posts = (
        None if row[name] == "NI" else int(row[name].replace(".", ""))
        for name in (
            "Ativo Total",
            "Carteira de Crédito Classificada",
            "Patrimônio Líquido",
            "Lucro Líquido",
            "Número de Postos de Atendimento",
        )
    )
    if assets is None or equity < 0 or not 0 <= loans <= assets:
        return None
    answers = {
        "Return on equity": ratio(200 * profit, equity, 1, -100, 100),
        "Loans to assets": ratio(100 * loans, assets, 1, 0, 100),
        "Liabilities": ratio(assets - equity, 1000, 1, 0, 2_000_000),
        "Número de Postos de Atendimento": posts,
        "Control": 2 ** (int(row["TC"]) - 1),
    }
    return answers, {"Return on equity": (200 * profit, equity)}


def building(row):
    def number(name, decimals=0):
        return rounded(Fraction(row[name].replace(",", "")), decimals) if row[name].strip() else None

    area, parking, energy, power = (
        None if (value := number(name)) is None else int(value)
        for name in ("PropertyGFATotal", "PropertyGFAParking", "SiteEnergyUse(kBtu)", "Electricity(kBtu)")
    )
    emissions = number("TotalGHGEmissions", 1)
    if energy is None or not 0 <= 100 * (power or 0) <= 101 * energy or (emissions or 0) < 0:
        return None
    answers = {
        "Energy per square foot": ratio(energy, area - parking, 1, 1, 500),
        "Electric share": None if power is None else ratio(100 * min(power, energy), energy, 0, 0, 100),
        "TotalGHGEmissions": emissions,
        "DefaultData": int(row["DefaultData"] == "TRUE"),
        "ComplianceStatus": 2 ** STATUSES.index(row["ComplianceStatus"]),
    }
    return answers, {"Energy per square foot": (energy, area - parking)}


CASES = {
    "banks": ("bcb_ifdata_resumo_2019-06.csv", ";", "Código", BANKS, bank),
    "buildings": ("seattle_building_energy_2016.csv", ",", "OSEBuildingID", BUILDINGS, building),
}


@pytest.mark.slow
@pytest.mark.parametrize("figures", ["protected", "exact"])
@pytest.mark.parametrize("case", CASES)
def test_every_figure_of_groups_and_cuts_equals_the_reference(real_data, tmp_path, case, figures):
    file, separator, id_column, text, work_out = CASES[case]
    with (real_data / file).open(encoding="utf-8-sig", newline="") as opened:
        rows = {row[id_column]: row for row in csv.DictReader(opened, delimiter=separator) if row[id_column]}
    rows = {name: row for name, row in rows.items() if name.isdigit()}  # the banks' footer has words
    sent = {name: own for name, row in rows.items() if (own := work_out(row))}

    (tmp_path / "programme.toml").write_text(text, encoding="utf-8")
    scenario = try_programme(
        tmp_path / "programme.toml",
        [real_data / file],
        ReadOptions(blank=["NI"]),
        id_column,
        Overrides(figures=figures),
        date(2027, 1, 1),
    )
    left_out = {each.id for each in scenario.findings if each.effect == "left out"}
    assert left_out == rows.keys() - sent.keys() != set()
    assert any(each.effect == "warning" for each in scenario.findings)

    programme, [period] = scenario.programme, scenario.periods
    with LocalPlatform(tmp_path, programme) as platform:
        play = Play(platform, scenario, Progress(disable=True), "wait")
        play.run()
        groups, cuts = (list(platform.operator.releases(period, cuts=each)) for each in (False, True))
        provider = Provider(tmp_path / "provider")
        keys = draw_keys(provider, platform.authority) if figures == "protected" else None
        provider.database.close()
        rosters = defaultdict(list)
        for member in platform.operator.members().members:
            rosters[f"group {member.group.id}"].append(member.id)
    for name in sent:
        for label in ["All members", *(f"{each}: {rows[name][each]}" for each in programme.cuts or ())]:
            rosters["cut " + "".join(label.casefold().split())].append(name)

    def subject_of(release):
        return f"cut {release.cut.key}" if release.cut else f"group {release.groups[0].id}"

    # A cut with just the members of a group shares its draws.
    subjects = {release.roster: subject_of(release) for release in (*cuts, *groups)}
    for release in (*groups, *cuts):
        roster = {
            play.members[name].credentials.holder.pseudonym: sent[name]
            for name in rosters[subject_of(release)]
        }
        answers = {
            member: {kpi: Decimal(value) for kpi, value in own.items() if value is not None}
            for member, (own, _) in roster.items()
        }
        sides = {member: its for member, (_, its) in roster.items()}
        expected = expected_figures(keys, programme, period, subjects[release.roster], answers, sides)
        assert (release.members, release.figures) == (len(roster), expected), release.name

    assert sum(release.members for release in groups) == len(sent)
    assert len(cuts) > 15 if figures == "protected" else not cuts
    for releases in filter(None, (groups, cuts)):
        columns = [column for release in releases for column in release.figures.values()]
        for figure in ("pooled", "total"):
            assert sum(figure in column.exact for column in columns) > len(releases) / 2
        assert sum(bool(column.shares) for column in columns) > len(releases) / 2
