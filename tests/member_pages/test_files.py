"""Templates, CSV files and pasted cells, read in the page."""

import base64
import io
import shutil
import subprocess
import zipfile
from datetime import date

import openpyxl
import pytest
from playwright.sync_api import expect
from support import harness
from support.browser import check_page
from support.member_pages import as_member, downloaded, field, join, seal, see

from peerveil.member_pages.rules import MAX_FILE_BYTES
from peerveil.spreadsheets.template import template_bytes

KPIS = [
    *harness.PROGRAMME["kpis"],
    {
        "name": "Erlös",
        "unit": "€",
        "range": [0, 10**12],
        "decimals": 3,
        "definition": 'Net; "booked", in full.',
    },
]
PROGRAMME = harness.programme(kpis=KPIS)
CLEAN = ["12.5 %", "40 days", "1\u202f234.500 €"]


@pytest.fixture(scope="module")
def form(browser, tmp_path_factory):
    platform, page = harness.Platform(tmp_path_factory.mktemp("platform"), PROGRAMME), browser.new_page()
    [letter] = platform.invite(Retail=1)
    platform.open()
    join(page, letter.link)
    page.goto(f"{platform.url}/answers")
    see(page, "Understood as")
    yield page
    platform.stop()


def drop(page, content):
    """The notice, and each KPI's reading. Every field holds 7 beforehand."""
    paste(page, "7\n7\n7\n")
    page.evaluate(
        """async (base64) => {
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File([Uint8Array.fromBase64(base64)], "figures"));
          document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        base64.b64encode(content.encode() if isinstance(content, str) else content).decode(),
    )
    return outcome(page)


def paste(page, text, into="answer-0"):
    page.evaluate(
        """([text, into]) => {
          const clipboardData = new DataTransfer();
          clipboardData.setData("text/plain", text);
          const event = new ClipboardEvent("paste", { clipboardData, bubbles: true });
          document.getElementById(into).dispatchEvent(event);
        }""",
        [text, into],
    )


def outcome(page):
    notice = page.locator("#table-notice:not(:empty)").text_content()
    return notice, [text.strip() for text in page.locator(".reading").all_text_contents()]


def filled(*values, template=None, formats=()):
    book = openpyxl.load_workbook(io.BytesIO(template or template_bytes(PROGRAMME, "2025-Q1")))
    for row, value in enumerate(values, 10):
        book.active.cell(row, 2, value)
    for row, number_format in enumerate(formats, 10):
        book.active.cell(row, 2).number_format = number_format
    book.save(output := io.BytesIO())
    return output.getvalue()


def test_the_downloaded_template_is_read_back(form):
    template = downloaded(form, "Download the template").read_bytes()
    assert "Every KPI in the table is blank" in drop(form, template)[0]
    content = filled(12.5, 40, 1234.5, template=template)
    form.locator("#file").set_input_files({"name": "ours.xlsx", "mimeType": "", "buffer": content})
    see(form, "Read 3 answers from ours.xlsx")
    assert outcome(form)[1] == CLEAN
    check_page(form, "answers")


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_the_template_as_libreoffice_saves_it(form, tmp_path):
    (tmp_path / "in.xlsx").write_bytes(filled(0.125, "=8*5", 1234.5, formats=["0.0%"]))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--convert-to", "xlsx", "--outdir", "out", "in.xlsx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert drop(form, (tmp_path / "out" / "in.xlsx").read_bytes())[1] == CLEAN


@pytest.mark.parametrize(
    ("values", "formats", "expected"),
    [
        ((0.125, 0.1 * 3 * 100 + 10, 1.234), ["0%"], ["12.5 %", "40 days", "1.234 €"]),
        ((12.5, "40", "1.234,5"), ['0.0"%"'], CLEAN),
        (("=1+1", 0.4, "1.234"), ["General", "0%"], ["no stored result", "not a percentage", "in two ways"]),
        ((date(2025, 5, 1), True, "#DIV/0!"), [], ["not a number", "not a number", "spreadsheet's error"]),
        ((0, None, None), [], ["0.0 %", "No answer", "No answer"]),
    ],
)
def test_a_cell_is_never_misread(form, values, formats, expected):
    _, readings = drop(form, filled(*values, formats=formats))
    assert all(part in reading for part, reading in zip(expected, readings, strict=True)), readings


@pytest.mark.parametrize(
    "content",
    [
        'KPI,Answer\nMargin,12.5\nDays,40\nErlös,"1,234.5"',
        "\ufeffsep=;\r\nKennzahl;Wert;Unit\r\nmargin;12,5 %;%\r\n DAYS ;40;\r\n\r\nErlös;1.234,5;EUR\r\n",
        "Margin\t12,5\tpercent\nDays\t40\nErlo\u0308s\t1234,5".encode("utf-16"),
        "Margin (%),Days,Erlös\r12.5,40,1234.5\r",
        "Margin;Days;Erlös\n%;days;€\n12,5;40;1234,5\nSource: our accounts",
        "Period,Margin,Days,Erlös\n2024-Q4,1,2,3\n2025-Q1,12.5,40,1234.5",
        "Year,Quarter,Margin,Days,Erlös\n2024,Q4,1,2,3\n2025,Q1,12.5,40,1234.5",
        "Thousand Oaks\nKPI,Q4 2024,Q1 2025\nMargin,1,12.5\nDays,2,40\nErlös,3,1234.5",
        "Our figures\n\n,KPI,2024-Q4,2025-Q1\n,Margin,1,12.5\n,Days,2,40\n,Erlös,3,1234.5",
        "Period,KPI,Value\n2024-Q4,Days,1\n2025-Q1,Margin,12.5\n2025-Q1,Days,40\n2025-Q1,Erlös,1234.5",
    ],
)
def test_a_csv_as_people_save_it(form, content):
    assert drop(form, content)[1] == CLEAN


def test_the_example_number_settles_the_decimal_mark(form):
    content = "Example number;1234,5\nKPI;Answer;Range\nMargin;1,234;1\u00a0000".encode("cp1252")
    assert drop(form, content)[1] == ["1.2 % rounded from 1.234", "No answer", "No answer"]


def bomb():
    with zipfile.ZipFile(output := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(MAX_FILE_BYTES + 1))
    return output.getvalue()


REFUSED = {
    "for the period “2024-Q4”": lambda: filled(1, template=template_bytes(PROGRAMME, "2024-Q4")),
    "for the programme “Other”": lambda: filled(
        1, template=template_bytes(harness.programme(name="Other"), "2025-Q1")
    ),
    "for the period “2024”": lambda: "KPI,2024\nMargin,1\nDays,2",
    "is given in “kEUR”": lambda: "KPI,Answer,Unit\nErlös,5,kEUR",
    "for the period “Q4 2024”": lambda: "Quarter,Margin,Days\nQ4 2024,1,2",
    "“Answer (k€)” names a scale": lambda: "KPI,Answer (k€)\nMargin,1\nErlös,5",
    "“In thousands” names a scale": lambda: "In thousands\nMargin,Erlös\n1,5",
    "is there twice": lambda: "KPI,Answer\nDays,1\ndays,2",
    "split at its comma": lambda: "KPI,Answer\nMargin,12,5",
    "has no heading": lambda: "Margin,Days\n12,5,40",
    "column B or C": lambda: "KPI,Plan,Actual\nMargin,1,2\nDays,3,4",
    "both row 2 and row 3": lambda: "Margin,Days\n1,2\n3,4",
    "has no KPI beside it": lambda: "KPI,Answer\nMargin,1\n,2",
    "names none of the programme's KPIs": lambda: "a,b\n1,2",
    "not UTF-8": lambda: "KPI;Answer\nMargin;1\nErlös;2".encode("cp1252"),
    "damaged": lambda: filled(1)[:-100],
    "old .xls": lambda: bytes.fromhex("d0cf11e0a1b11ae1"),
    "more than 20 MB": bomb,
    "more than 200,000 cells": lambda: "Days,1\n" * 100_001,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refused_file_names_the_cause_and_changes_nothing(form, cause):
    notice, readings = drop(form, REFUSED[cause]())
    assert cause in notice
    assert readings == ["7.0 %", "7 days", "7.000 €"]


def test_a_misspelt_name_is_pointed_out(form):
    assert "no KPI of that name: “Margn”" in drop(form, "KPI,Answer\nMargn,1\nDays,2")[0]


def test_pasting(form):
    paste(form, "12,5%\r\n\r\n1.234\r\n")
    assert outcome(form)[1] == ["12.5 %", "No answer", "1\u202f234.000 €"]
    paste(form, "Erlös\t1234.5\t€\r\nDays\t40\tdays\r\n", into="title")
    assert outcome(form)[1] == CLEAN
    paste(form, "Margin\nDays\n")
    assert outcome(form)[1] == CLEAN
    paste(form, "1\n2\n3\n", into="answer-1")
    notice, readings = outcome(form)
    assert "room for 2" in notice
    assert readings == CLEAN


def test_two_hundred_kpis(make_platform, page, tmp_path):
    platform = make_platform(
        kpis=[{"name": f"KPI {n}", "range": [0, 10**9], "decimals": 2} for n in range(200)]
    )
    [letter] = platform.invite(Retail=1)
    platform.open()
    join(page, letter.link)
    page.goto(f"{platform.url}/answers")
    expect(field(page, "KPI 0")).to_be_visible()
    paste(page, "\n".join(f"{number},25" for number in range(200)))
    seal(page)
    see(page, "sealed and sent")
    [sent] = as_member(page, tmp_path / "member").open_period().history
    assert sent.answers == {f"KPI {number}": number + 0.25 for number in range(200)}
