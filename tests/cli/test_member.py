from fractions import Fraction

import pytest
from support.sample_reports import PROTECTED, entry, figures, kpi, report
from typer.testing import CliRunner

from peerveil.cli.main import app
from peerveil.cli.output import say_report


@pytest.mark.parametrize("kind", ["exact", "protected"])
def test_submit_says_before_sealing_if_figures_are_exact(make_platform, tmp_path, kind):
    platform = make_platform(policy={"figures": kind})
    platform.enrol(Retail=1)
    platform.open()
    (tmp_path / "own.csv").write_text("KPI,Answer\nMargin,12\nDays,30\n")
    line = ["member", "submit", f"{tmp_path}/own.csv", "--folder", str(platform.members[0].folder)]
    before, _ = CliRunner().invoke(app, line, catch_exceptions=False).output.split("Sent for")
    assert ("publishes exact figures" in before) == (kind == "exact")


def test_the_table_of_a_report(capsys):
    def said(count, **settings):
        values = {name: value * Fraction("123.45") for name, value in PROTECTED.items()}
        return entry(kpi(own="3123.4", released=figures(values, count)), **settings)

    say_report(report(said(25)))
    assert " ".join(capsys.readouterr().out.split()).endswith("25 3,123.4 1,234.5 2,469.0 3,703.5 4,691.1")
    say_report(report(said(25, protected=True), cuts=[said(900, protected=True, cut={})]))
    text = " ".join(capsys.readouterr().out.split())
    assert "You Q1 Median ± Q3 Best in class All members" in text
    assert "25 3,123.4 1,200 2,500 100 3,700 4,700 2,470 To protect each company" in text
