import io
import re
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from peerveil.errors import InputError
from peerveil.programme.programme import parse_programme
from peerveil.spreadsheets.answers import read_answers
from peerveil.spreadsheets.template import template_bytes

PROGRAMME = parse_programme("""
name = "Metal trades"
calendar = {every = "quarter", first = "2026-Q1"}
kpis = [
    {name = "Revenue", unit = "EUR", range = [0, 1e12], decimals = 2, definition = "=Net sales"},
    {name = "Margin", unit = "%", range = [-100, 100], decimals = 1},
    {name = "Days payable", unit = "days", range = [0, 365], decimals = 3},
]
""")
ANSWERS = {"Revenue": 1234, "Margin": Decimal("12.5")}


def read(path):
    return read_answers(path, PROGRAMME, "2026-Q4")


def filled_template(tmp_path, programme=PROGRAMME, period="2026-Q4"):
    book = openpyxl.load_workbook(io.BytesIO(template_bytes(programme, period, "Example Ltd")))
    book.active["B10"], book.active["B11"] = 1234, 0.125
    book.active["B11"].number_format = "0.0%"
    book.save(tmp_path / "answers.xlsx")
    return tmp_path / "answers.xlsx"


def test_the_template_reads_back(tmp_path):
    reading = read(filled_template(tmp_path))
    assert (reading.answers, reading.ignored) == (ANSWERS, [])
    assert "1234" not in repr(reading)


def test_an_untouched_template_has_no_answers(saved):
    assert read(saved(template_bytes(PROGRAMME, "2026-Q4"))).answers == {}


def test_the_template_checks_ranges_and_runs_no_text():
    sheet = openpyxl.load_workbook(io.BytesIO(template_bytes(PROGRAMME, "2026-Q4", "=1+1"))).active
    rules = {
        str(rule.sqref): (rule.formula1, rule.formula2) for rule in sheet.data_validations.dataValidation
    }
    assert rules["B11"] == ("-100", "100")
    assert [(sheet[cell].value, sheet[cell].data_type) for cell in ("B6", "E10")] == [
        ("=1+1", "s"),
        ("=Net sales", "s"),
    ]


def test_a_template_of_another_period_or_programme_is_refused(tmp_path):
    with pytest.raises(InputError, match="for the period '2026-Q3'"):
        read(filled_template(tmp_path, period="2026-Q3"))
    with pytest.raises(InputError, match="for the programme 'Timber'"):
        read(filled_template(tmp_path, PROGRAMME.model_copy(update={"name": "Timber"})))


def test_the_templates_example_settles_the_mark_of_a_csv(saved):
    text = "Example number;1234,5;\n;;\nKPI;Answer;Unit\nRevenue;1.234;EUR\n"
    assert read(saved(text)).answers == {"Revenue": 1234}


@pytest.mark.parametrize(
    "text",
    [
        "kpi,value\nRevenue,1234\nMargin,12.5\nDays payable,n/a",
        "Revenue,1234\nMargin,12.5",
        "Our figures\n\nKennzahl;Wert\n REVENUE ;1.234 €\nmargin;12,5 %",
        "Answer,Unit,KPI\n1234,€,Revenue\n12.5,percent,Margin",
        "Figure,Result,Comment\nRevenue (EUR),1234,audited\nMargin [%],12.5,",
        "KPI,2026-Q3,2026-Q4\nRevenue,9,1234\nMargin,9,12.5",
        "Period,KPI,Value\n2026-Q3,Revenue,9\n2026-Q4,Revenue,1234\n2026-Q4,Margin,12.5",
        "Revenue,Margin,Days payable\n1234,12.5,",
        "Revenue\tMargin\nEUR\t%\n1234\t12,5",
        "Period,Revenue,Margin\n2026-Q3,9,9\n2026-Q4,1234,12.5",
        "Quarter,Revenue,Margin\nQ3 2026,9,9\nQ4 2026,1234,12.5",
        "Year,Quarter,Revenue,Margin\n2026,Q3,9,9\n2026,Q4,1234,12.5",
        "Year,Revenue,Margin\n2026,1234,12.5",
        "KPI,Q3/2026,2026Q4\nRevenue,9,1234\nMargin,9,12.5",
        "Thousand Oaks: firms above EUR 50 million\n\nKPI,Answer (actual)\nRevenue,1234\nMargin,12.5",
    ],
)
def test_every_layout_gives_the_same_answers(saved, text):
    reading = read(saved(text))
    assert (reading.answers, reading.ignored) == (ANSWERS, [])


@pytest.mark.parametrize("text", ["Revenue,5", "Revenue\n5", "kpi,value\nRevenue,5", "Firm,Revenue\nAcme,5"])
def test_a_single_answer(saved, text):
    assert read(saved(text)).answers == {"Revenue": 5}


def test_a_scale_that_is_the_kpis_own_is_read(saved):
    kpis = [PROGRAMME.kpis[0].model_copy(update={"unit": "thousand EUR"}), PROGRAMME.kpis[1]]
    path = saved("KPI,Answer (k€)\nRevenue,1234\nMargin,12.5")
    assert read_answers(path, PROGRAMME.model_copy(update={"kpis": kpis}), "2026-Q4").answers == ANSWERS


def test_other_entries_are_reported(saved):
    assert read(saved("kpi,value\nRevenue,1\nStaff,20")).ignored == ["Staff"]


def test_answers_are_found_beside_a_sheet_of_definitions(workbook):
    path = workbook(Terms=[["Revenue", "Net sales"]], Figures=[["Revenue", 1234], ["Margin", 12.5]])
    assert read(path).answers == ANSWERS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kpi,value\nStaff,5", "names none of the programme's KPIs"),
        (
            "kpi,value\nMargin,5\nRevenu,5",
            "row 3, column B (Revenu): the programme has no such KPI. Is it 'Rev",
        ),
        ("kpi,value\nMargin,5\nRevenue (thousands),5", "Is it 'Revenue'?"),
        ("Revenu,5\nMargin,5", "Is it 'Revenue'?"),
        ("Margin,Revenu\n5,5", "Is it 'Revenue'?"),
        ("kpi,value\nRevenue,5\nrevenue,6", "also at row 2, column B"),
        ("kpi,value\nRevenue,1.234", "--decimal comma"),
        ("kpi,value\nDays payable,12%", "the unit 'days' does not settle"),
        ("kpi,value\nRevenue,$5", "the unit 'EUR' does not match"),
        ("kpi,value,unit\nRevenue,5,kEUR", "gives the unit 'kEUR'"),
        ("kpi,value\nMargin,12,5", "row 2 has 3 cells"),
        ("kpi,value,comment\nMargin,12,5", "'12,5' is split at its comma"),
        ("kpi,value\nMargin,1\n,5", "has no KPI beside it"),
        ("kpi,plan,actual\nRevenue,1,2", "column B or C"),
        ("kpi,2026-Q3\nRevenue,1\nMargin,2", "for the period '2026-Q3'"),
        ("kpi,value\nPeriod,2026-Q3\nRevenue,1", "for the period '2026-Q3'"),
        ("Period,Revenue,Margin\n2026-Q3,1,2", "for the period '2026-Q3'"),
        ("Quarter,Revenue,Margin\n2026-Q3,1,2", "for the period '2026-Q3'"),
        ("kpi,Q3 2026\nRevenue,1\nMargin,2", "for the period '2026-Q3'"),
        ("Quarter:,Q3 2026\nkpi,value\nRevenue,1", "for the period 'Q3 2026'"),
        ("kpi,Answer (kEUR)\nRevenue,250", "names a scale that 'Revenue' is not asked in"),
        ("kpi;Wert in TEUR\nRevenue;250", "names a scale"),
        ("kpi,Value (€'000)\nRevenue,250", "names a scale"),
        (
            "All amounts in millions\nRevenue,Margin\n1,2",
            "row 1, column A: 'All amounts in millions' names a scale",
        ),
        ("Revenue,Margin\n1,2\n3,4", "both row 2 and row 3"),
    ],
)
def test_refusals_name_the_cause(saved, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(saved(text))


CELLS = st.sampled_from(["", "KPI", "Answer", "Unit", "Revenue", "Margin", "Period", "2026-Q4", "7", "x"])


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(CELLS, max_size=4).map(",".join), max_size=5).map("\n".join))
def test_any_arrangement_is_read_or_refused(saved, text):
    try:
        assert set(read(saved(text)).answers.values()) <= {7}
    except InputError as error:
        assert "table.csv" in str(error)
