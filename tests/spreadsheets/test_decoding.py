import pytest
from hypothesis import given
from hypothesis import strategies as st

from peerveil.errors import InputError
from peerveil.spreadsheets.decoding import decode

SHORT = [
    ("cp1252", "Müller Werke GmbH;Köln"),
    ("cp1252", "Weiß AG;Ulm"),
    ("cp1252", "Crédit Général de l'Ouest;Orléans\r\nLes Frères Lefèvre;Besançon"),
    ("cp1252", "Construções São João;Évora"),
    ("cp1252", "Sørensen Værft;Århus"),
    ("cp1250", "Polmex;Łódź"),
    ("cp1250", "Třinecké železárny;Třinec"),
    ("cp1251", "Северный завод;Москва"),
    ("cp1253", "Ελληνικά Τρόφιμα;Θεσσαλονίκη"),
    ("cp1254", "Yıldız Çelik Sanayi;Eskişehir\r\nDoğan Yapı;Şanlıurfa"),
    ("cp932", "株式会社山田製作所;東京都"),
    ("gbk", "华东机械有限公司;上海市"),
    ("cp949", "한국전자 주식회사;서울특별시"),
]


def member_list(last, plain_rows=0):
    plain = "".join(f"Northern Trading {number} Ltd;Leeds\r\n" for number in range(plain_rows))
    return f"name;city\r\n{plain}{last}"


@pytest.mark.parametrize(("encoding", "rows"), SHORT)
def test_a_short_list_is_read_in_its_code_page_and_in_unicode(encoding, rows):
    text = member_list(rows)
    for each in encoding, "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32":
        assert decode("list.csv", text.encode(each), None) == text


@pytest.mark.parametrize("plain_rows", [0, 20, 10_000])
@pytest.mark.parametrize("last", ["Müller;Ulm", "A;120 €", "A;1\xa0200", "A;–", "O’Neill;Cork", "A;Café"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_one_character_at_the_end_of_a_plain_list_is_read(encoding, last, plain_rows):
    text = member_list(last, plain_rows)
    assert decode("list.csv", text.encode(encoding), None) == text


@given(st.text(st.characters(exclude_categories=["C"])))
def test_utf8_is_always_read(name):
    text = member_list(name)
    assert decode("list.csv", text.encode(), None) == text


@pytest.mark.parametrize("plain_rows", [0, 3, 30, 10_000])
@pytest.mark.parametrize(
    ("encoding", "last"), [("cp1252", "Société Hélène;X"), ("cp1250", "X;Łódź"), ("cp1252", "X;£120")]
)
def test_plain_rows_do_not_sway_the_code_page(encoding, last, plain_rows):
    text = member_list(last, plain_rows)
    assert decode("list.csv", text.encode(encoding), None) == text


def test_doubt_shows_the_readings_and_the_option_settles_it():
    text = member_list("Hélène;Paris")
    with pytest.raises(InputError, match="--encoding") as doubt:
        decode("list.csv", text.encode("cp1252"), None)
    assert "'Hélène' (cp1252)" in str(doubt.value)
    assert "'Hélčne' (cp1250)" in str(doubt.value)
    assert decode("list.csv", text.encode("cp1252"), "cp1252") == text


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [(bytes(range(256)), None, "neither text nor"), (b"a", "western", "no encoding 'western'")],
)
def test_what_cannot_be_decoded_is_named(data, encoding, message):
    with pytest.raises(InputError, match=message):
        decode("list.csv", data, encoding)
