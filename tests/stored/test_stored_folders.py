"""Each zip file here holds the three roles' folders as a released version wrote them. All must keep opening.

In each, 15 members have a release for 2025-Q1 and have submitted for 2025-Q2, which is open. Their keys
belong to no real platform. `python tests/stored/test_stored_folders.py`, with `tests` on the path, writes
this version's.
"""

import json
import shutil
import tempfile
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

import pytest
from support import harness, reference

from peerveil.authority.folder import Authority
from peerveil.authority.invitations import invite_trustee, reissue
from peerveil.authority.server import create_app as authority_app
from peerveil.authority.trustee import trustee_of
from peerveil.identity.key_file import KeyFile
from peerveil.member.member import Member
from peerveil.programme.programme import load_programme, programme_toml
from peerveil.provider.client.accounts import set_password
from peerveil.provider.client.operator import Operator
from peerveil.provider.provider import Provider
from peerveil.provider.server import create_app as provider_app
from peerveil.trustee.folder import InvitedTrustee
from peerveil.trustee.worker import Worker

PASSPHRASE = "not a real passphrase"


def move_addresses(folder, provider, authority):
    for path in folder.glob("*/*.json"):
        if "provider" in (content := json.loads(path.read_text())):
            path.write_text(json.dumps(content | {"provider": provider, "authority": authority}))


@pytest.mark.parametrize("archive", sorted(Path(__file__).parent.glob("*.zip")), ids=lambda path: path.stem)
def test_stored_folders_open_whole_and_their_period_can_be_finished(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    clock, listeners = harness.MovableClock(), [harness.listener_on(), harness.listener_on()]
    clock.offset = datetime.fromisoformat((tmp_path / "written").read_text()) - clock()
    move_addresses(tmp_path, *(f"http://127.0.0.1:{listener.getsockname()[1]}" for listener in listeners))
    provider, authority = (
        Provider(tmp_path / "provider", clock=clock),
        Authority(tmp_path / "authority", clock=clock),
    )
    servers = [
        harness.Server(*pair)
        for pair in zip([provider_app(provider), authority_app(authority)], listeners, strict=True)
    ]
    try:
        operator, member = Operator(tmp_path / "provider"), Member(tmp_path / "member", clock)
        assert KeyFile.load(tmp_path / "peerveil-key.json").decrypt(PASSPHRASE).key == member.credentials.key
        assert load_programme(tmp_path / "provider" / "programme.toml").digest == operator.status().programme
        assert [entry.release.period for entry in member.report().entries] == ["2025-Q1"]
        assert "authority invite --trustee" in operator.status().panel.missing[-1]
        invited = InvitedTrustee.join(invite_trustee(authority), tmp_path / "trustee", clock=clock)
        workers = Worker(trustee_of(authority)), Worker(invited.trustee)
        harness.form_panel(operator, invited, *workers)
        assert [seat.name for seat in operator.status().panel.seats] == [
            "The provider at 127.0.0.1",
            "The authority at 127.0.0.1",
            "The invited trustee",
        ]
        operator.close("2025-Q2")
        workers[0].drain()
        entries = Member.join(reissue(authority, "c0001").link, member.folder, clock).report().entries
        assert [entry.release.period for entry in entries] == ["2025-Q1", "2025-Q2"]
        for round_number, entry in enumerate(entries):
            assert entry.answers == harness.answers_of(0, round_number)
            for kpi in entry.programme.kpis:
                values = [harness.answers_of(number, round_number)[kpi.name] for number in range(15)]
                assert entry.release.figures[kpi.name] == reference.figures(
                    kpi, values, 15, entry.programme.policy
                )
    finally:
        for server in servers:
            server.stop()
        provider.database.close()
        authority.close()


def write_this_versions(folder):
    platform = harness.Platform(folder, harness.programme())
    (folder / "provider" / "programme.toml").write_text(programme_toml(platform.programme))
    member, *_ = platform.enrol(Retail=15)
    set_password(folder / "provider", "operator", PASSPHRASE)
    platform.play()
    platform.open("2025-Q2")
    platform.submit(round_number=1)
    platform.stop()
    (folder / "peerveil-key.json").write_bytes(KeyFile.encrypt(member.credentials, PASSPHRASE).to_json())
    (folder / "written").write_text(platform.clock().isoformat())
    member.folder.rename(folder / "member")
    shutil.rmtree(folder / "members")
    shutil.make_archive(str(Path(__file__).with_name(version("peerveil"))), "zip", folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_this_versions(Path(scratch))
