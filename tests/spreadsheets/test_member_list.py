from itertools import permutations

import pytest

from peerveil.errors import InputError
from peerveil.groups.criterion import Criterion
from peerveil.spreadsheets.member_list import Company, read_member_list

CRITERIA = [Criterion(name="Sector", kind="code"), Criterion(name="Staff", kind="amount")]
NAMES = ["Alpha AG", "Beta Ltd", "3M", "Delta"]
PEOPLE = ["Anna Roth", "Ben Hill", "Cem Kaya", "Dora Lind"]
ADDRESSES = [f"{letter}@example.com" for letter in "abcd"]


def in_every_order(columns):
    for order in permutations(columns):
        yield "\n".join(map(";".join, [order, *zip(*map(columns.get, order), strict=True)]))


def test_criteria_are_read_by_their_kind(saved):
    path = saved("Name;E-Mail;sector;staff\nAlpha;a@example.com;01.10;1 200\nBeta;;;\n")
    assert read_member_list(path, CRITERIA) == [
        Company("Alpha", "Alpha", "a@example.com", {"Sector": "01.10", "Staff": 1200}),
        Company("Beta", "Beta", "", {"Sector": None, "Staff": None}),
    ]


IN_UNITS = [
    Criterion(name="Turnover", kind="amount", unit="EUR"),
    Criterion(name="Staff", kind="amount", unit="staff"),
]


@pytest.mark.parametrize(
    "text",
    [
        "Name;Turnover (TEUR);Staff (FTE)\nAlpha;7;5\nBeta;2000;6",
        "Name;Turnover in Mio. €;Staff\nAlpha;0,007;5\nBeta;2;6",
        "Name;Turnover;Staff\n;TEUR;FTE\nAlpha;7;5\nBeta;2000;6",
        "Name;Turnover;Einheit;Staff\nAlpha;7;TEUR;5\nBeta;2;Mio. €;6",
        "Name;Turnover;Mérték;Staff\nAlpha;7000;EUR;5\nBeta;2 Mio. €;;6",
        "Name;Turnover (TEUR);Unit;Staff\nAlpha;7;TEUR;5\nBeta;2000;TEUR;6",
        "Name;Turnover;Staff;Currency\nAlpha;7000;5;EUR\nBeta;2000000;6;€",
        "Name;Turnover;Unit;Staff\nAlpha;7000;Sales;5\nBeta;2000000;Plant 2;6",
        "Name;Turnover;Scale;Staff\nAlpha;7;1000;5\nBeta;2;1000000;6",
        "Name;Turnover;Unit;Staff\nAlpha;7000;1000;5\nBeta;2000000;2000;6",
        "Name;Turnover;Size;Staff\nAlpha;7000;M;5\nBeta;2000000;L;6",
        "Name;Turnover;Fee;Staff\nAlpha;7000;1000 EUR;5\nBeta;2000000;1000 EUR;6",
        "Amounts in TEUR\n\nName;Turnover (TEUR);Staff\nAlpha;7;5\nBeta;2000;6",
        "Amounts in TEUR\n\nName;Turnover;Staff\nAlpha;7 TEUR;5\nBeta;2000 TEUR;6",
        "Above EUR 5 thousand\n\nName;Turnover;Staff\nAlpha;7000;5\nBeta;2000000;6\n\nTurnover in EUR",
    ],
)
def test_an_amounts_scale_is_applied(saved, text):
    assert [each.criteria for each in read_member_list(saved(text), IN_UNITS)] == [
        {"Turnover": 7000, "Staff": 5},
        {"Turnover": 2_000_000, "Staff": 6},
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Alle Beträge in TEUR\nName;Turnover;Staff\nAlpha;7;5", "row 1, column A: .* names a scale"),
        ("Name;Turnover;Staff\nAlpha;7;5\n\nTurnover in EUR million", "row 4, column A: .* names a scale"),
        ("Name;Turnover;Staff;Unit\nAlpha;7;5;TEUR", "row 2, column D: .* names a scale"),
        ("Amounts in USD\n\nName;Turnover;Staff\nAlpha;7;5", "is given in “Amounts in USD”"),
        ("Currency:;CHF\n\nName;Turnover;Staff\nAlpha;7;5", "is given in “CHF”"),
        ("Name;Turnover;Currency;Staff\nAlpha;7;EUR;5\nBeta;8;GBP;6", "row 3, column C: .* “GBP”"),
        ("Name;Turnover in USD;Staff\nAlpha;7;5", "is in 'USD', and is asked for in 'EUR'"),
        ("Name;Turnover (TEUR);Unit;Staff\nAlpha;7;Mio. €;5", "has another scale"),
    ],
)
def test_an_amount_in_another_unit_is_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_member_list(saved(text), IN_UNITS)


def test_a_sheets_name_and_another_measure_count_too(workbook, saved):
    with pytest.raises(InputError, match="names a scale"):
        read_member_list(workbook(**{"in TEUR": [["Name", "Turnover", "Staff"], ["Alpha", 7, 5]]}), IN_UNITS)
    with pytest.raises(InputError, match="is given in “sqft”"):
        read_member_list(
            saved("Name;Area (sqft)\nAlpha;7"), [Criterion(name="Area", kind="amount", unit="m²")]
        )


@pytest.mark.parametrize("units", [";;FTE", "-;-;FTE", "-;-;-", "Einheit;;Anzahl", "[text];[code];[FTE]"])
def test_a_row_of_units_is_no_company(saved, units):
    path = saved(f"Name;Sector;Staff\n{units}\nAlpha;A;5\nBeta;B;6")
    for criteria in ((), CRITERIA):
        assert [company.name for company in read_member_list(path, criteria)] == ["Alpha", "Beta"]


def test_provider_and_authority_get_the_same_ids(workbook):
    path = workbook(
        List=[["Member ID", "Name", "Sector", "Staff"], [7, "Alpha", "A", 5], ["008", "Alpha", "B", 6]]
    )
    for criteria in ((), CRITERIA):
        assert [company.id for company in read_member_list(path, criteria)] == ["7", "008"]


@pytest.mark.parametrize(
    "header",
    [
        "Member no.;Company;Contact email",
        "Mitgliedsnummer;Firma;E-Mail-Adresse",
        "Mitglieds-Nr.;Unternehmen;Kontakt",
        "member_id;company_name;email_address",
        "Membership number;Organisation;Contact E-mail Address",
        "ID;Member;Mail",
        "Company No;Company name;E-Mail",
        "Firmennummer;Firmenname;Ansprechpartner",
    ],
)
def test_headings_as_operators_write_them(saved, header):
    assert read_member_list(saved(f"{header}\nM-1;Alpha AG;a@example.com\nM-2;Beta AG;b@example.com\n")) == [
        Company("M-1", "Alpha AG", "a@example.com", {}),
        Company("M-2", "Beta AG", "b@example.com", {}),
    ]


@pytest.mark.parametrize(
    "columns",
    [
        {"Company": NAMES, "Name": PEOPLE},
        {"Organisation": NAMES, "Name": PEOPLE},
        {"Member": NAMES, "Name": PEOPLE},
        {"Company": NAMES, "Member": ["yes", "yes", "no", "yes"]},
        {"Name": NAMES, "Kind": ["Trust", "Company"] * 2, "Status": ["Guest", "Member"] * 2},
        {"Member": NAMES, "Kind": ["Trust", "Company"] * 2, "Status": ["Guest", "Member"] * 2},
        {"Name": NAMES, "Member": ["yes", "yes", "no", "yes"]},
        {"Name": NAMES, "Member": ["M-1", "M-2", "M-3", "M-4"]},
        {"Name": NAMES, "Organisation": ["Charity", "Trust", "Charity", "Charity"]},
    ],
)
def test_the_company_is_not_taken_for_a_person_a_number_or_a_kind(saved, columns):
    for text in in_every_order(columns):
        assert [(each.id, each.name) for each in read_member_list(saved(text))] == [(n, n) for n in NAMES]


@pytest.mark.parametrize(
    ("columns", "contacts"),
    [
        ({"Contact": PEOPLE, "Email": ADDRESSES}, ADDRESSES),
        ({"Contact": ADDRESSES, "Email": [""] * 4}, ADDRESSES),
        ({"Contact": ["Anna", *ADDRESSES[1:]], "Email": [ADDRESSES[0], "", "none", ""]}, ADDRESSES),
        ({"Contact": [*PEOPLE[:3], ""], "Email": [""] * 4}, [*PEOPLE[:3], None]),
        ({"Sector": list("ABAB")}, [None] * 4),
    ],
)
def test_an_address_wins_and_no_column_is_no_statement(saved, columns, contacts):
    for text in in_every_order({"Company": NAMES, **columns}):
        assert [each.contact for each in read_member_list(saved(text))] == contacts


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,sector,staff\nAlpha,A,1\nALPHA,B,2", "also in row 2"),
        ("id,name,sector,staff\n1,,A,1", "has no name"),
        ("id,name,sector,staff\n1,Alpha,A,1\n,Beta,,", "the cell is empty"),
        ("name,sectors,staff\nAlpha,A,1", "no column 'Sector'. Is it 'sectors'"),
    ],
)
def test_refusals_name_the_cause(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_member_list(saved(text), CRITERIA)
