"""Whatever is done to a file or a link, it is read or refused with a message."""

import gzip
import io
import tomllib
import zipfile
from contextlib import suppress
from decimal import Decimal

import pytest
import tomli_w
import xlsxwriter
from support import harness
from support.members_in_memory import certified
from support.mutations import damaged, damaged_bytes, damaged_value, search

from peerveil.authority.folder import Authority
from peerveil.benchmarking.submission import Receipt
from peerveil.errors import InputError
from peerveil.identity.certificates import Role
from peerveil.identity.credentials import Credentials
from peerveil.identity.invitation import Invitation
from peerveil.identity.key_file import KeyFile
from peerveil.identity.signed import Signed
from peerveil.programme.programme import parse_programme, programme_toml
from peerveil.programme.record import pack, unpack
from peerveil.spreadsheets.member_list import read_member_list
from peerveil.transport.addresses import origin
from peerveil.transport.signatures import SignedRequest, sign_request

(MEMBER,) = certified(1)
NOW = harness.system_clock().replace(year=2026, day=1)
ROWS = [["id", "name", "Sector", "Staff"], *([f"c{n}", f"Firm {n}", "Mills", 1000.5 * n] for n in range(6))]


def damaged_archive(random, data):
    """Damage to the zip itself rarely gets past its checksums, so mostly one file is packed anew."""
    if random.random() < 0.4:
        return damaged_bytes(random, data)
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(packed := io.BytesIO(), "w") as new:
        chosen = random.choice(old.namelist())
        for name in old.namelist():
            new.writestr(name, damaged_bytes(random, old.read(name)) if name == chosen else old.read(name))
    return packed.getvalue()


def test_invitation_links():
    link = Invitation(
        provider="https://example.com",
        authority="https://authority.example.com",
        root_fingerprint="ab" * 32,
        secret=bytes(16),
    ).link

    def attempt(random):
        read = Invitation.from_link(damaged_bytes(random, link.encode()).decode(errors="surrogateescape"))
        origin(read.provider), origin(read.authority)

    search(attempt, 200)


def test_certificates():
    search(lambda random: MEMBER.trust.holder(damaged_bytes(random, MEMBER.certificate)), 200)


def test_signed_documents():
    signed = MEMBER.sign(Receipt(period="2025", sequence=1, submission="", received_at=NOW)).to_json()

    def attempt(random):
        MEMBER.trust.verify(Signed.from_json(damaged(random, signed, [MEMBER])), Receipt, Role.MEMBER)

    search(attempt, 200)


def test_signed_requests():
    headers = sign_request(MEMBER, "PUT", "https://example.com/v1", b"{}", NOW)

    def attempt(random):
        name = random.choice(list(headers))
        changed = {name.lower(): damaged_bytes(random, headers[name].encode()).decode("latin-1")}
        received = {name.lower(): value for name, value in headers.items()} | changed
        SignedRequest(MEMBER.trust, "PUT", "https://example.com/v1", received, NOW).check_body(b"{}")

    search(attempt, 200)


def test_credentials_and_key_files(tmp_path):
    path, encrypted = tmp_path / "key", KeyFile.encrypt(MEMBER, "four plain words").to_json()

    def load_credentials(random):
        path.write_bytes(damaged(random, MEMBER.to_json()))
        assert Credentials.load(path, "").holder

    def decrypt(random):
        path.write_bytes(damaged(random, encrypted))
        KeyFile.load(path).decrypt("four plain words")

    search(load_credentials, 100)
    search(decrypt, 10)


def test_programmes():
    text = programme_toml(harness.programme())

    def attempt(random):
        changed = damaged_bytes(random, text.encode()).decode(errors="replace")
        with suppress(TypeError, AttributeError):  # not every value can be written as TOML
            if random.random() < 0.7:
                changed = tomli_w.dumps(damaged_value(random, tomllib.loads(text)))
        programme = parse_programme(changed)
        assert parse_programme(programme_toml(programme)).digest == programme.digest

    search(attempt, 300)


@pytest.mark.parametrize("value", ["[" * 5000, "9" * 5000, "1e99999999999999999999999"])
def test_toml_that_its_parser_gives_up_on(value):
    with pytest.raises(InputError):
        parse_programme(f"name = {value}")


def test_records():
    kpis = harness.programme().kpis
    record = pack(kpis, {"Margin": Decimal(1), "Days": Decimal(2)}, ())
    search(lambda random: pack(kpis, unpack(kpis, damaged_bytes(random, record)), ()), 100)


def test_backups(tmp_path):
    authority = Authority.create(tmp_path / "authority", "https://a.example.com", "https://b.example.com")
    authority.back_up(archive := tmp_path / "backup.zip")
    authority.close()
    whole = archive.read_bytes()

    def attempt(random):
        archive.write_bytes(damaged_archive(random, whole))
        with suppress(OSError):  # a seek past the file's start; the command line words these itself
            Authority.restore(archive, tmp_path / random.randbytes(8).hex(), None)

    search(attempt, 25)


@pytest.mark.parametrize("form", ["csv", "csv.gz", "xlsx"])
def test_tables(form, tmp_path):
    path, text = tmp_path / f"list.{form}", "\n".join(";".join(map(str, row)) for row in ROWS).encode()
    criteria = harness.programme(criteria=[{"name": "Sector"}, {"name": "Staff", "kind": "amount"}]).criteria
    with xlsxwriter.Workbook(packed := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(ROWS):
            sheet.write_row(number, 0, row)
    whole = {"csv": text, "csv.gz": gzip.compress(text, mtime=0), "xlsx": packed.getvalue()}[form]

    def attempt(random):
        path.write_bytes((damaged_archive if form == "xlsx" else damaged_bytes)(random, whole))
        read_member_list(path, criteria)

    search(attempt, 80)
