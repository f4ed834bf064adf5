"""A programme of questions and choices, and files with their right readings, as in `answer_files`."""

import io

import openpyxl

from peerveil.programme.programme import parse_programme
from peerveil.spreadsheets.template import template_bytes
from support.answer_files import each, workbook

PROGRAMME = parse_programme("""
name = "Metal trades"
calendar = {every = "quarter", first = "2025-Q1"}
groups = {min_size = 15}
policy = {min_interval = 0}
criteria = [{name = "Sector"}]
checks = [
    {rule = "staff <= costs", message = "Staff costs are part of total costs."},
    {rule = "costs <= 2 * revenue", message = "Costs are over twice the revenue.", level = "warning"},
]

[[questions]]
name = "Revenue"
section = "Revenue"
unit = "EUR"
range = [0, 1e12]
decimals = 0
required = true

[[questions]]
id = "costs"
name = "Total costs"
section = "Costs (USD in thousands)"
unit = "EUR"
range = [0, 1e12]
decimals = 0

[[questions]]
id = "staff"
name = "Staff costs"
section = "Costs (USD in thousands)"
unit = "EUR"
range = [0, 1e12]
decimals = 0

[[kpis]]
id = "margin"
name = "Operating margin"
formula = "100 * (revenue - costs) / revenue"
unit = "%"
range = [-100, 100]
decimals = 1

[[kpis]]
name = "Staff cost %"
formula = "100 * staff / costs"
unit = "%"
range = [0, 100]
decimals = 1

[[kpis]]
name = "Revenue"
formula = "revenue"
unit = "EUR"
range = [0, 1e12]
decimals = 0

[[kpis]]
id = "council"
name = "Works council"
section = "Firm"
kind = "yes-no"

[[kpis]]
name = "Fuels"
section = "Firm"
kind = "choice"
multiple = true
choices = ["Gas", "Oil", "Wood, dried"]

[[kpis]]
name = "Sites"
section = "Firm"
kind = "choice"
choices = ["1", "2", "3-5", "6, or more", "=Many", "n/a"]
""")
PERIOD = "2026-Q4"
TYPED = {
    "Revenue": 1200,
    "Total costs": 900,
    "Staff costs": 450,
    "Works council": "No",
    "Fuels: Gas": "Yes",
    "Fuels: Oil": "No",
    "Fuels: Wood, dried": "x",
    "Sites": "3-5",
}
FILLED = {"Revenue": 1200, "Total costs": 900, "Staff costs": 450, "Works council": 0, "Fuels": 5, "Sites": 4}
WORDS = {"Works council": 1, "Fuels": 3}


def template(typed=TYPED, programme=PROGRAMME, period=PERIOD):
    book = openpyxl.load_workbook(io.BytesIO(template_bytes(programme, period)))
    for name, answer, *_ in book.active.iter_rows():
        if name.value in typed:
            answer.value = typed[name.value]
    book.save(output := io.BytesIO())
    return output.getvalue()


ALL_WORDS = each(
    WORDS,
    'Works council,Ja\nFuels,"Gas, Oil"',
    "Frage;Antwort\ncouncil;x\nFuels;oil, gas\nSites;",
    "Works council,Fuels\nTRUE,Gas; Oil",
    "Period,Works council (yes/no),Fuels\n2026-Q3,no,Gas\n2026-Q4,yes,Gas; Oil",
    "Topic,2026-Q3,2026-Q4\nWorks council,no,yes\nFuels,Gas,Gas; Oil",
    "Topic,Owner,Ours\nWorks council,Meier,yes\nFuels,Meier,Gas; Oil",
    "Section,Question,Answer,Required\nFirm,Works council,yes,no\nFirm,Fuels,Gas; Oil,no",
    'council,Fuels [Gas],Fuels [Oil],"Fuels [Wood, dried]"\nY,Y,1,0',
    "council,fuels_gas,fuels_oil\n1,Gas,Oil",
    'Works council,oui\nFuels,\n- Gas,x\n"- Wood, dried",\n- Oil,x',
    "Works council,yes\nFuels,Gas; Oil\nFuels: Gas,yes\nFuels: None of these,no",
    workbook(["Works council"], ["Ask the board"], other={"B": [["council", True], ["Fuels", "Gas\nOil"]]}),
)
READ = [
    (template(), FILLED),
    (template({"Fuels: Oil": "No", "Sites": "n/a"}), {"Fuels": 0, "Sites": 32}),
    (template({"Fuels": "Oil", "Sites": 2}), {"Fuels": 2, "Sites": 2}),
    ("Works council,No\nAuditor,Meier", {"Works council": 0}),
    ("Works council\nNo", {"Works council": 0}),
    ("Fuels: Gas,\nFuels: None of these,x", {"Fuels": 0}),
    ("Figure,Result,Audited\nRevenue,5,yes\nWorks council,no,yes", {"Revenue": 5, "Works council": 0}),
    ("Sites;1.0\nRevenue;1.234,0", {"Sites": 1, "Revenue": 1234}),
    *each(
        {"Revenue": 5, "Total costs": 4},
        "revenue,costs,margin,Staff cost %\n5,4,#DIV/0!,50",
        "Staff cost %,50\nRevenue,5\nOperating margin,20%\nTotal costs,4\nRevenue,5",
        "Name,Value,Unit\nRevenue,5,EUR\nOperating margin,,kUSD\nTotal costs,4,EUR\nStaf cost %,50,%",
        "Unit,Answer,Question\nEUR,5,Revenue\n,1 of 2,Section: Costs (USD in thousands)\nEUR,4,costs",
        "Revenue\nRevenue,5\nSection: Costs (USD in thousands)\nTotal costs,4",
        workbook(["Revenue", 5], ["costs", 4], other={"Ratios": [["margin", 20], ["Staff cost %", 50]]}),
    ),
]
REFUSED = [
    ("Operating margin,20\nStaff cost %,50", "only KPIs that are worked out for you"),
    ("Works counsil,Yes\nRevenue,5\nSites,1", "Is it “Works council”?"),
    ("Revenue,5\nStaf costs,1", "Is it “Staff costs”?"),
    ("Fuels: Gas,no\nFuels: Oyl,yes", "Is it “Fuels: Oil”?"),
    ("Fuels: Gas,no\nFuels: Hydrogen,yes", "The options are “Gas”, “Oil”"),
    ("Fuels: Gas,often\nFuels: Oil,yes", "does not say whether “Gas” applies"),
    ("Fuels: Gas,no\nFuels [Gas],yes\nSites,1", "“Fuels: Gas” is there twice"),
    ("Fuels: Gas,x\nFuels: None of these,x", "and so is another option"),
    (template({"Fuels": "Gas", "Fuels: Oil": "Yes"}), "disagrees with “Gas”"),
    (template({"Section: Firm": 5}), "is a heading, and takes no answer"),
    *each(
        "is itself an answer",
        "Question,Yes,No\nWorks council,,x",
        "Topic,Ja,Nein\nWorks council,,x",
        "Topic,T,F\ncouncil,,x",
    ),
    *each(
        "is split over two cells",
        "Question;Answer\nFuels;Gas;Oil\nWorks council;no",
        "Question,Answer,Owner\nSites,6, or more,Meier",
        "Works council,Fuels\nno,Gas,Oil",
        workbook(["Question", "Answer"], ["Fuels", "Gas", "Oil"]),
    ),
    ("Question,Answer\nFuels,Gas\n,Oil", "has no name beside it"),
    ("Works council,Sites\nyes,1\nno,2", "in both row 2 and row 3"),
]
CASES = [*ALL_WORDS, *READ, *REFUSED]
