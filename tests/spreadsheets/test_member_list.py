import pytest

from peerveil.errors import InputError
from peerveil.groups.criterion import Criterion
from peerveil.spreadsheets.member_list import Company, read_member_list

CRITERIA = [Criterion(name="Sector", kind="code"), Criterion(name="Staff", kind="amount")]


def test_criteria_are_read_by_their_kind(saved):
    path = saved("Name;E-Mail;sector;staff\nAlpha;a@example.com;01.10;1 200\nBeta;;;\n")
    assert read_member_list(path, CRITERIA) == [
        Company("Alpha", "Alpha", "a@example.com", {"Sector": "01.10", "Staff": 1200}),
        Company("Beta", "Beta", "", {"Sector": None, "Staff": None}),
    ]


def test_provider_and_authority_get_the_same_ids(workbook):
    path = workbook(
        List=[["Member ID", "Name", "Sector", "Staff"], [7, "Alpha", "A", 5], ["008", "Alpha", "B", 6]]
    )
    for criteria in ((), CRITERIA):
        assert [company.id for company in read_member_list(path, criteria)] == ["7", "008"]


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
