"""A provider lies to a member about what the member has sent. Its folder, or the authority, knows better."""

import shutil
from contextlib import contextmanager
from datetime import timedelta
from unittest.mock import patch

import pytest
from sqlalchemy import delete, insert, select, update
from support import harness
from support.checkpoints import checkpoint
from typer.testing import CliRunner

from peerveil.authority.trustee import trustee_of
from peerveil.benchmarking.submission import Receipt
from peerveil.cli.main import app
from peerveil.errors import RefusedError, StateError, UnavailableError, VerificationError
from peerveil.identity.credentials import Credentials
from peerveil.member.agent import Agent
from peerveil.member.member import Member
from peerveil.member.pacing import Pacer
from peerveil.provider import schema
from peerveil.provider.store.counting import SEND_AGAIN
from peerveil.transport.tasks_api import TaskStatus
from peerveil.trustee.period_keys import erase_keys

FIRST, SECOND, THIRD = (harness.answers_of(0, number) for number in range(3))
OWN = schema.submissions.c.member == "c0015"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    platform = harness.Platform(tmp_path_factory.mktemp("platform"), harness.programme())
    platform.enrol(Retail=15)
    platform.open()
    platform.submit(platform.members[:14])
    platform.go_back = checkpoint(platform)
    yield platform
    platform.stop()


@pytest.fixture
def platform(shared):
    shared.go_back()
    return shared


@pytest.fixture
def devices(platform, tmp_path):
    """Two folders of the one member that has not submitted."""
    return [
        Member(shutil.copytree(platform.members[14].folder, tmp_path / name), platform.clock) for name in "ab"
    ]


def change(platform, statement):
    with platform.provider.database.write() as connection:
        connection.execute(statement)


@contextmanager
def going_back(platform, **changes):
    """Afterwards the provider holds the submissions that it held before."""
    tables = schema.submissions, schema.sealed_shares
    with platform.provider.database.read() as connection:
        held = [[dict(row) for row in connection.execute(select(table)).mappings()] for table in tables]
    yield
    with platform.provider.database.write() as connection:
        for table in reversed(tables):
            connection.execute(delete(table))
        for table, rows in zip(tables, held, strict=True):
            connection.execute(insert(table), rows)
        if changes:
            connection.execute(update(schema.submissions).where(OWN).values(changes))


def send_without_receipt(member, answers):
    def withhold(*call):
        send(*call)
        raise UnavailableError("No reply came.")

    send = member.provider.send
    with patch.object(member.provider, "send", withhold), pytest.raises(UnavailableError):
        member.submit(answers)


def move_on(platform, period):
    change(platform, update(schema.periods).values(state="released"))
    platform.open(period)


def lose_a_key(platform):
    erase_keys(trustee_of(platform.authority), ["2025-Q1"])
    with pytest.raises(StateError, match="lacks its key"):
        platform.drain()
    platform.operator.declare_lost("2025-Q1")
    platform.drain()


def inclusion(member):
    return member.report().entries[-1].inclusion


def test_backdated_receipts_make_no_unchanged_answer_count_as_changed(platform, devices):
    def backdated(party, document):
        if isinstance(document, Receipt):
            document = document.model_copy(update={"received_at": document.received_at - timedelta(days=1)})
        return sign(party, document)

    devices[0].submit(FIRST)
    move_on(platform, "2025-Q2")
    sign = Credentials.sign
    with patch.object(Credentials, "sign", backdated):
        devices[0].submit(SECOND)
    earlier = update(schema.submissions).filter_by(period="2025-Q2")
    change(platform, earlier.values(received_at=platform.clock() - timedelta(days=1)))
    move_on(platform, "2025-Q3")
    for device in devices:
        assert [len(device.prepare(answers).draft.changed) for answers in (SECOND, THIRD)] == [0, 2]


def test_periods_opened_out_of_order_make_no_unchanged_answer_count_as_changed(platform, devices):
    member = devices[0]
    member.submit(FIRST)
    move_on(platform, "2025-Q3")
    member.submit(SECOND)
    move_on(platform, "2025-Q2")
    assert [len(member.prepare(answers).draft.changed) for answers in (FIRST, SECOND, THIRD)] == [0, 0, 2]


def test_a_withheld_receipt_makes_no_member_a_newcomer(platform, devices):
    with going_back(platform):
        send_without_receipt(devices[0], FIRST)
    move_on(platform, "2025-Q2")
    assert [len(devices[0].prepare(answers).draft.changed) for answers in (FIRST, SECOND)] == [0, 2]


def test_a_superseded_submission_without_a_receipt_does_not_pass_as_a_later_one(platform, devices):
    member = devices[0]
    send_without_receipt(member, FIRST)
    with going_back(platform, sequence=3):
        assert member.submit(SECOND).sequence == 2
    platform.release()
    assert inclusion(member) == "superseded"


@pytest.mark.parametrize("claimed", [1, 2, 3])
def test_another_devices_superseded_submission_does_not_pass_as_a_later_one(platform, devices, claimed):
    devices[0].submit(FIRST)
    with going_back(platform, sequence=claimed):
        devices[1].submit(SECOND)
    platform.release()
    assert inclusion(devices[1]) == "missing"


def test_a_false_send_again_seals_nothing(platform, devices):
    devices[0].submit(FIRST)
    change(platform, update(schema.submissions).where(OWN).values(left_out=SEND_AGAIN))
    for device, doubt in zip(devices, ("they have not", "does not know the group"), strict=True):
        with pytest.raises(RefusedError, match=doubt):
            device.send_again()


def test_sending_again_never_outranks_a_hidden_correction(platform, devices):
    devices[0].submit(FIRST)
    with going_back(platform):
        devices[1].submit(SECOND)
    for _ in range(2):
        lose_a_key(platform)
        assert [receipt.sequence for receipt in devices[0].send_again()] == [1]
    sent = devices[1].open_period().sent
    assert (sent.sequence, sent.answers) == (2, SECOND)


def test_sending_again_signs_another_group_only_when_the_member_is_asked(platform, devices):
    member = devices[0]
    member.submit(FIRST)
    lose_a_key(platform)
    change(platform, update(schema.groups).values(label="Mining"))
    with pytest.raises(RefusedError, match="signed for All members"):
        member.send_again()
    line = ["member", "send-again", "--folder", str(member.folder)]
    assert CliRunner().invoke(app, line).exit_code
    assert member.open_period().sent.send_again
    assert "in the group Mining" in " ".join(CliRunner().invoke(app, [*line, "--yes"]).output.split())
    assert not member.open_period().sent.left_out


def test_an_agent_whose_submission_is_said_to_be_lost_repeats_only_what_it_signed(
    platform, devices, tmp_path
):
    def act():
        agent.act(member.provider.get("/v1/turn", TaskStatus))
        own = member.periods()[-1].own
        change(platform, delete(schema.submissions).where(OWN))
        change(platform, delete(schema.sealed_shares))
        return own and own.sequence

    (inbox := tmp_path / "inbox").mkdir()
    (inbox / "2025-Q1.csv").write_text("KPI,Value\nDays,5\n")
    agent = Agent(member := devices[0], inbox, None, Pacer())
    assert [act(), act()] == [1, 1]
    change(platform, update(schema.groups).values(label="Mining"))
    assert act() is None


def test_a_member_seals_to_no_panel_that_has_been_replaced(platform, devices, monkeypatch):
    before = devices[0].periods()
    change(platform, update(schema.periods).values(state="released"))
    invited = platform.invited, platform.invited_trustee, platform.as_invited
    platform.seat(platform.join_trustee("Another University"))
    try:
        platform.open("2025-Q2")
    finally:
        platform.invited, platform.invited_trustee, platform.as_invited = invited
    devices[0].submit(FIRST)
    monkeypatch.setattr(Member, "periods", lambda _: before)
    for device, error in zip(devices, (VerificationError, RefusedError), strict=True):
        with pytest.raises(error, match="panel that has been replaced"):
            device.submit(SECOND)
