"""What a newer Peerveil wrote is named as such and never used. What is unchanged stays as 0.1.0 reads it."""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from support import harness

from peerveil.authority.folder import ROOT_KEY, Authority
from peerveil.benchmarking.members.participant import Progress
from peerveil.benchmarking.release import Release
from peerveil.benchmarking.submission import Receipt
from peerveil.errors import ProtocolError, StateError, UpgradeError, VerificationError
from peerveil.identity.certificates import Role
from peerveil.identity.credentials import Credentials
from peerveil.identity.signed import DOCUMENT_VERSION, Signed, signed_bytes
from peerveil.member.jobs import LEDGER, Jobs
from peerveil.member.member import CREDENTIALS, Member
from peerveil.programme.approval import Approval
from peerveil.transport.client import Client

NEWER = DOCUMENT_VERSION + 1


def from_the_future(signed):
    """With another key in the body, and another kind of signature."""
    body = json.dumps(json.loads(signed.body) | {"version": NEWER, "cuts": []})
    return json.dumps({"body": body, "signatures": ["A" * 86] * 3}).encode()


def test_documents_of_0_1_0_verify_and_are_still_written_byte_for_byte(tmp_path):
    zipfile.ZipFile(Path(__file__).parents[1] / "stored" / "0.1.0.zip").extractall(tmp_path)
    trust = Credentials.load(tmp_path / "member" / CREDENTIALS, "").trust
    with closing(sqlite3.connect(tmp_path / "provider" / "provider.db")) as database:
        for query, document, signer in [
            ("SELECT approval FROM programmes", Approval, Role.AUTHORITY),
            ("SELECT release FROM rosters", Release, Role.TRUSTEE),
        ]:
            [stored] = database.execute(query).fetchone()
            signed = Signed.from_json(stored)
            read = trust.verify(signed, document, signer)
            assert (read.version, read.model_dump_json(), signed.to_json()) == (1, signed.body, stored)


def test_only_a_programme_with_ids_or_exact_figures_needs_a_newer_reader():
    first, second = harness.PROGRAMME["kpis"]
    for changes, version in [
        ({"policy": {"figures": "protected"}}, None),
        ({"kpis": [first, second | {"id": "days out"}]}, 2),
        ({"policy": {"figures": "exact"}}, 3),
    ]:
        approval = Approval.of(harness.programme(**changes), harness.system_clock())
        assert json.loads(approval.to_json()).get("version") == version
        assert (b'"figures"' in approval.to_json()) == (version == 3)


def test_a_member_asks_for_an_upgrade_before_it_complains_of_keys_or_signatures(platform, monkeypatch):
    [member] = platform.enrol(Retail=1)
    platform.open()
    request = Client.request

    def answer(client, method, path, body=b""):
        reply = request(client, method, path, body)
        return from_the_future(Signed.from_json(reply)) if "/programmes/" in path else reply

    monkeypatch.setattr(Client, "request", answer)
    with pytest.raises(UpgradeError, match=r"Upgrade Peerveil\.$"):
        member.submit(harness.answers_of(0))


def test_a_client_from_before_the_panel_is_told_to_upgrade(platform):
    [member] = platform.enrol(Retail=1)
    platform.open()
    for path in ("/v1/periods", "/v1/releases"):
        with pytest.raises(StateError, match="Upgrade Peerveil"):
            member.provider.request("GET", path)


def test_a_provider_tells_the_sender_that_it_is_the_one_to_upgrade(platform):
    [member] = platform.enrol(Retail=1)
    platform.open()
    with pytest.raises(UpgradeError, match="whoever runs the server to upgrade Peerveil"):
        member.provider.request(
            "PUT", "/v1/periods/2025-Q1/submission", from_the_future(platform.craft(member))
        )
    assert member.periods()[0].own is None


def test_an_older_trustee_leaves_nobody_out_and_finishes_once_upgraded(platform, monkeypatch):
    platform.enrol(Retail=15)
    platform.open()
    platform.submit()
    platform.operator.close("2025-Q1")
    request = Client.request

    def as_older_software(client, method, path, body=b""):
        reply = request(client, method, path, body)
        return reply.replace(b'\\"version\\":%d' % DOCUMENT_VERSION, b'\\"version\\":%d' % NEWER)

    with monkeypatch.context() as patch, pytest.raises(UpgradeError):
        patch.setattr(Client, "request", as_older_software)
        platform.drain()
    platform.drain()
    assert [release.members for release in platform.operator.releases("2025-Q1")] == [15]


def test_no_signature_makes_a_newer_or_odd_version_valid(platform):
    signer = platform.provider.credentials
    receipt = Receipt(period="2025-Q1", sequence=1, submission="0", received_at=platform.clock())

    def verify(version, signed_as=None):
        body, covered = (
            json.dumps(json.loads(receipt.to_json()) | {"version": each})
            for each in (version, signed_as or version)
        )
        signature = signer.signing_key.sign(signed_bytes("receipt", covered))
        signed = Signed(body=body, signature=signature, certificate=signer.certificate)
        return signer.trust.verify(signed, Receipt, Role.PROVIDER)

    assert verify(1) == receipt
    with pytest.raises(UpgradeError):
        verify(NEWER)
    with pytest.raises(VerificationError):
        verify(1, signed_as=NEWER)
    for odd in (0, str(NEWER), float(NEWER), None, [NEWER]):
        with pytest.raises(ProtocolError):
            verify(odd)


def test_a_stored_file_of_a_newer_format_asks_for_an_upgrade_and_is_left_alone(make_platform):
    platform = make_platform(protocol="members")
    [member] = platform.enrol(Retail=1)
    platform.open()
    newer = '{"keys": [], "format": 3}'
    for path, read in [
        (member.folder / "unmasked.json", lambda: member.submit(harness.answers_of(0))),
        (member.folder / "receipts" / "2025-Q1.json", member.open_period),
        (member.folder / LEDGER, Jobs(member).ledger),
        (member.folder / CREDENTIALS, lambda: Member(member.folder)),
        (platform.authority.folder / ROOT_KEY, lambda: Authority(platform.authority.folder).root_key),
    ]:
        path.parent.mkdir(exist_ok=True)
        path.write_text(newer)
        with pytest.raises(UpgradeError, match="Upgrade Peerveil"):
            read()
        assert path.read_text() == newer
    with pytest.raises(UpgradeError, match="agent's state"):
        Progress.from_json(newer)
