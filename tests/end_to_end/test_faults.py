"""Lost replies, races, full disks, absences and restores."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from sqlalchemy import event, select
from support import harness

from peerveil.authority import invitations
from peerveil.authority.folder import Authority
from peerveil.authority.trustee import trustee_of
from peerveil.errors import InputError, StateError, UnavailableError
from peerveil.provider import schema
from peerveil.provider.computation.batch import BatchRunner
from peerveil.provider.provider import Provider
from peerveil.trustee import batch, ledger
from peerveil.trustee.worker import Worker


@pytest.fixture
def submitted(platform):
    platform.enrol(Retail=16)
    platform.open()
    platform.submit()
    return platform


def test_a_lost_reply_is_retried_and_counts_once(platform, monkeypatch):
    [member], request, lost = platform.enrol(Retail=1), httpx2.Client.request, []
    platform.open()

    def lose_first_upload_reply(self, method, *arguments, **options):
        response = request(self, method, *arguments, **options)
        if method == "PUT" and not lost:
            lost.append(response)
            raise httpx2.ReadError("reset")
        return response

    monkeypatch.setattr(httpx2.Client, "request", lose_first_upload_reply)
    assert (member.submit({"Days": 5}).sequence, lost[0].status_code) == (1, 200)


def test_a_double_click_stores_one_submission(platform_on_either):
    platform = platform_on_either
    [member] = platform.enrol(Retail=1)
    platform.open()
    signed = platform.craft(member)
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: platform.upload(member, signed), range(4)))) == 1
    with platform.provider.database.read() as connection:
        assert connection.scalars(select(schema.sealed_shares.c.digest)).all() == [signed.digest]


def test_an_upload_racing_the_close_is_either_counted_or_refused(platform_on_either):
    platform = platform_on_either
    members = platform.enrol(Retail=28)
    platform.open()
    platform.submit(members[:15])
    uploads = [(member, platform.craft(member)) for member in members[15:]]

    def attempt(upload):
        try:
            return bool(platform.upload(*upload)) if upload else not platform.operator.close("2025-Q1")
        except StateError:
            return False

    with ThreadPoolExecutor(6) as pool:
        acknowledged = sum(pool.map(attempt, [*uploads[:6], None, *uploads[6:]]))
    platform.drain()
    assert next(platform.operator.releases("2025-Q1")).members == 15 + acknowledged


def test_a_full_disk_acknowledges_nothing_and_loses_nothing(submitted):
    platform, engine = submitted, submitted.provider.database.engine
    latecomers = platform.enrol(Retail=12)

    def fill_disk(connection, *_):
        connection.execute("PRAGMA max_page_count = 1")  # SQLite takes this as the present size

    event.listen(engine, "checkout", fill_disk)
    acknowledged = 16
    with pytest.raises(UnavailableError, match="disk is full"):
        for member in latecomers:
            platform.submit([member])
            acknowledged += 1
    with platform.provider_stopped():
        pass
    assert platform.release()[0].members == acknowledged


def test_a_trustee_that_stays_away_for_days_finds_everything_waiting(submitted):
    submitted.operator.close("2025-Q1")
    submitted.clock.advance(days=20)
    assert submitted.operator.period("2025-Q1").notes == (
        "Waiting for the trustee to check the submissions.",
    )
    submitted.operator.open("2025-Q2")
    submitted.drain()
    assert [(period.state, period.notes) for period in submitted.operator.status().periods] == [
        ("released", ()),
        ("open", ()),
    ]


@pytest.mark.parametrize(
    ("owner", "step"),
    [(batch, "compute"), (ledger, "record_release"), (BatchRunner, "_store")],
    ids=lambda x: getattr(x, "__name__", x),
)
def test_a_crash_in_the_computation_is_safe_to_retry(submitted, monkeypatch, owner, step):
    def crash(*_):
        raise UnavailableError("crashed")

    submitted.operator.close("2025-Q1")
    with monkeypatch.context() as patch, pytest.raises(UnavailableError):
        patch.setattr(owner, step, crash)
        while submitted.trustee.step():
            pass
    invitations.revoke(submitted.authority, "c0001")  # too late to change the admitted roster
    harness.eventually(lambda: submitted.drain() or submitted.operator.period("2025-Q1").state == "released")
    assert [release.members for release in submitted.operator.releases("2025-Q1")] == [16]


def restore_provider(platform, archive, database=None):
    with platform.provider_stopped():
        shutil.rmtree(platform.provider.folder)
        Provider.restore(archive, platform.provider.folder, database)
        platform.database = database


@pytest.mark.parametrize("moment", ["before opening", "while open", "after closing", "with rosters"])
def test_restoring_an_old_provider_backup_cannot_cause_a_second_release(platform, tmp_path, moment):
    *early, late = platform.enrol(Retail=17)
    steps = {
        "before opening": lambda: None,
        "while open": lambda: (platform.open(), platform.submit(early)),
        "after closing": lambda: platform.operator.close("2025-Q1"),
        "with rosters": platform.trustee.step,
    }
    for name, step in steps.items():
        step()
        if name == moment:
            platform.provider.back_up(tmp_path / "backup.zip")
    platform.drain()
    first = list(platform.operator.releases("2025-Q1"))

    restore_provider(platform, tmp_path / "backup.zip")
    if moment == "before opening":
        platform.operator.open("2025-Q1")
    if moment == "while open":
        platform.submit([late])
    platform.drain()
    assert list(platform.operator.releases("2025-Q1")) == first
    assert (first[0].members, platform.operator.period("2025-Q1").state) == (16, "released")
    assert early[0].report().entries[0].answers == harness.answers_of(0)


def test_a_backup_moves_a_provider_to_postgresql_and_back(submitted, postgresql, tmp_path):
    for name, database in (("there.zip", postgresql), ("back.zip", None)):
        before = submitted.operator.members(), submitted.operator.audit(100)
        submitted.provider.back_up(tmp_path / name)
        restore_provider(submitted, tmp_path / name, database)
        assert (submitted.operator.members(), submitted.operator.audit(100)) == before
        submitted.submit(submitted.enrol(Retail=1))
    assert submitted.release()[0].members == 18
    with pytest.raises(StateError, match="not empty"):
        Provider.restore(tmp_path / "there.zip", tmp_path / "elsewhere", postgresql)


def test_a_restore_overwrites_nothing_and_refuses_a_wrong_file(platform, tmp_path):
    platform.authority.back_up(tmp_path / "authority.zip")
    with pytest.raises(StateError, match="is not empty"):
        Authority.restore(tmp_path / "authority.zip", platform.authority.folder)
    with pytest.raises(InputError, match="not a backup of this role"):
        Provider.restore(tmp_path / "authority.zip", tmp_path / "provider")
    assert (tmp_path / "authority.zip").stat().st_mode & 0o077 == 0


def test_a_restored_authority_has_its_ledger_and_gives_the_open_period_a_new_key(submitted, tmp_path):
    platform = submitted
    platform.release()
    platform.open("2025-Q2")
    platform.submit(round_number=1)
    platform.authority.back_up(tmp_path / "authority.zip")
    Authority.restore(tmp_path / "authority.zip", tmp_path / "restored")
    restored = Authority(tmp_path / "restored", clock=platform.clock)
    with restored.ledger.read() as connection:
        assert len(ledger.released_rosters(connection, "2025-Q1")) == 1
    platform.trustee = Worker(trustee_of(restored))
    platform.drain()
    assert "Submit again" in platform.members[0].periods()[-1].own.left_out
    platform.submit(platform.members[1:], round_number=1)
    assert platform.release("2025-Q2")[0].members == 15
