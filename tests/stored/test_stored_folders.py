"""Each zip file here holds the roles' folders as a released version wrote them. All must keep opening.

Their keys belong to no real platform. `python tests/stored/test_stored_folders.py`, with `tests` on the path,
writes this version's.
"""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

import pytest
from sqlalchemy import select
from support import harness
from support.expected import draw_keys, expected_figures

from peerveil.authority.folder import Authority
from peerveil.authority.invitations import invite_trustee, reissue
from peerveil.authority.server import create_app as authority_app
from peerveil.authority.trustee import trustee_of
from peerveil.errors import RefusedError, StateError
from peerveil.identity.key_file import KeyFile
from peerveil.member.agent import Agent
from peerveil.member.member import Member
from peerveil.member.pacing import Pacer
from peerveil.programme.programme import load_programme, programme_toml
from peerveil.provider.client.accounts import set_password
from peerveil.provider.client.operator import Operator
from peerveil.provider.provider import Provider
from peerveil.provider.schema import sealed_shares, submissions
from peerveil.provider.server import create_app as provider_app
from peerveil.transport.tasks_api import TaskStatus
from peerveil.trustee.folder import InvitedTrustee
from peerveil.trustee.worker import Worker

PASSPHRASE = "not a real passphrase"


class Upgraded:
    """The stored provider and authority under this version, at the time when they were written."""

    def __init__(self, name, folder, change=None):
        shutil.unpack_archive(Path(__file__).with_name(f"{name}.zip"), folder)
        if change:
            with closing(sqlite3.connect(folder / "provider" / "provider.db")) as database, database:
                database.executescript(change)
        self.folder, self.clock = folder, harness.MovableClock()
        self.clock.offset = datetime.fromisoformat((folder / "written").read_text()) - self.clock()
        listeners = harness.listener_on(), harness.listener_on()
        urls = [f"http://127.0.0.1:{listener.getsockname()[1]}" for listener in listeners]
        for path in folder.rglob("*.json"):
            if "provider" in (content := json.loads(path.read_text())):
                path.write_text(json.dumps(content | {"provider": urls[0], "authority": urls[1]}))
        self.provider = Provider(folder / "provider", clock=self.clock)
        self.authority = Authority(folder / "authority", clock=self.clock)
        apps = provider_app(self.provider), authority_app(self.authority)
        self._servers = [harness.Server(*pair) for pair in zip(apps, listeners, strict=True)]
        self.operator, self.invited = Operator(folder / "provider"), None

    def form_panel(self):
        self.invited = InvitedTrustee.join(
            invite_trustee(self.authority), self.folder / "trustee", clock=self.clock
        )
        self.workers = Worker(trustee_of(self.authority)), Worker(self.invited.trustee)
        harness.form_panel(self.operator, self.invited, *self.workers)
        harness.drain(*self.workers)

    def release(self, period):
        self.operator.close(period)
        harness.drain(*self.workers)
        return list(self.operator.releases(period))

    def close(self):
        for server in self._servers:
            server.stop()
        for opened in filter(None, (self.provider.database, self.authority, self.invited)):
            opened.close()


def check_entry(platform, entry, own, members, round_number):
    """What 0.1.0 released is exact, and all since is protected, under the same programme."""
    release = entry.release
    assert entry.answers == harness.answers_of(own, round_number)
    assert release.protected == (release.panel is not None)
    answers = {
        member.credentials.holder.pseudonym: harness.answers_of(number, round_number)
        for number, member in members.items()
    }
    programme = entry.programme if release.protected else harness.programme(policy=harness.EXACT)
    keys, name = draw_keys(platform.provider, platform.authority), f"group {release.groups[0].id}"
    assert release.figures == expected_figures(keys, programme, release.period, name, answers)


def test_the_folders_of_0_1_0_open_whole_and_their_period_can_be_finished(tmp_path):
    """15 members have a release for 2025-Q1, and have submitted for 2025-Q2. One's folder is there."""
    with closing(Upgraded("0.1.0", tmp_path)) as platform:
        operator, authority, clock = platform.operator, platform.authority, platform.clock
        member = Member(tmp_path / "member", clock)
        assert KeyFile.load(tmp_path / "peerveil-key.json").decrypt(PASSPHRASE).key == member.credentials.key
        assert load_programme(tmp_path / "provider" / "programme.toml").digest == operator.status().programme
        assert [entry.release.period for entry in member.report().entries] == ["2025-Q1"]
        assert "authority invite --trustee" in operator.status().panel.missing[-1]
        assert (member.periods()[-1].own.reason, member.send_again()) == ("send_again", [])
        assert "only have to wait" in (why := member.periods()[-1].own.left_out) and "invited trustee" in why
        with pytest.raises(StateError, match="Upgrade Peerveil"):
            member.provider.request("GET", "/v1/periods")  # as 0.1.0 asks

        platform.form_panel()
        assert [seat.name for seat in operator.status().panel.seats] == [
            "The provider at 127.0.0.1",
            "The authority at 127.0.0.1",
            "The invited trustee",
        ]
        member = Member.join(reissue(authority, "c0001").link, member.folder, clock)
        assert [receipt.sequence for receipt in member.send_again()] == [1]
        members = {0: member}
        for number in range(1, 15):
            other = Member.join(reissue(authority, f"c{number + 1:04}").link, tmp_path / str(number), clock)
            with pytest.raises(RefusedError, match="encrypted with a lost key"):
                other.send_again()
            other.submit(other.prepare(harness.answers_of(number, 1), assume_changed=True))
            members[number] = other
        platform.release("2025-Q2")
        entries = member.report().entries
        assert [entry.inclusion for entry in entries] == ["unchecked", "verified"]
        for round_number, entry in enumerate(entries):
            check_entry(platform, entry, 0, members, round_number)


def test_a_period_that_0_1_0_had_half_released_is_open_again_and_nobody_enters_twice(tmp_path, monkeypatch):
    """Three groups of 15 submitted for 2025-Q1. Farming has its release, the trustee was killed while it
    computed Mining's, and Retail waits. All have submitted for 2025-Q2, which is open.
    """
    for module in ("benchmarking.cuts", "policy.rules"):  # so that Retail alone could pass for all
        monkeypatch.setattr(f"peerveil.{module}.MIN_CUT", 15)
    with closing(Upgraded("0.1.0-half-released", tmp_path)) as platform:
        operator = platform.operator
        members = [Member(folder, platform.clock) for folder in sorted((tmp_path / "members").iterdir())]
        farmer, miner, retailer = members[::15]
        [first] = operator.releases("2025-Q1")
        assert [(each.state, each.submitted, each.left_out) for each in operator.status().periods] == [
            ("open", 15, 30),
            ("open", 0, 45),
        ]
        with platform.provider.database.read() as connection:
            assert connection.scalars(select(sealed_shares.c.digest)).all() == []

        platform.clock.advance(days=60)  # past both deadlines
        platform.form_panel()
        with pytest.raises(RefusedError, match="have been released"):
            farmer.submit(harness.answers_of(0, 7), "2025-Q1")
        (inbox := tmp_path / "inbox").mkdir()
        for member in members:
            Agent(member, inbox, None, Pacer()).act(member.provider.get("/v1/turn", TaskStatus))

        assert [(each.name, each.panel is None) for each in platform.release("2025-Q1")] == [
            (first.name, True),
            ("Retail", False),
        ]
        assert len(platform.release("2025-Q2")) == 3
        assert [each.cuts_released for each in operator.status().periods] == [0, 4]
        assert "already entered" in miner.report("2025-Q1").entries[-1].inclusion_in_words
        for start, member in ((0, farmer), (30, retailer)):
            for round_number, entry in zip((0, 1), member.report().entries, strict=True):
                roster = dict(enumerate(members[start : start + 15], start))
                check_entry(platform, entry, start, roster, round_number)


def test_the_sentences_that_0_1_0_stored_become_codes_and_none_is_lost(tmp_path):
    stored = {
        "c0001": ("too_few", "Fewer than 15 members were left to form a roster."),
        "c0002": ("removed", "The operator removed the member."),
        "c0003": ("too_few_agents", "Too few agents finished round 4 of attempt 1."),
        "c0004": ("error", "The trustee refused the roster. “Müller” {0}"),
    }
    change = "".join(
        f"UPDATE submissions SET left_out = '{sentence}' WHERE member = '{member}';"
        for member, (_, sentence) in stored.items()
    )
    with (
        closing(Upgraded("0.1.0", tmp_path, change)) as platform,
        platform.provider.database.read() as connection,
    ):
        query = select(submissions.c.member, submissions.c.left_out).where(submissions.c.member.in_(stored))
        assert {member: (reason.code, str(reason)) for member, reason in connection.execute(query)} == stored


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
