"""Parties that drop out or send garbage, and providers that stop."""

import subprocess
import threading

import pytest
from sqlalchemy import select, update
from support.harness import eventually

from peerveil.clustering import mediator
from peerveil.clustering.messages import Advertisement, Advertisements
from peerveil.errors import InputError, LimitError, StateError, UnavailableError, VerificationError
from peerveil.provider.clustering import mediation, scheduler
from peerveil.provider.clustering.schema import jobs, parties
from peerveil.provider.provider import Provider
from peerveil.provider.store.leases import LEASE
from peerveil.transport.client import Client, _LostReplyError


def check_all_are_told(consortium, spec, joined, words):
    for each in joined:
        with pytest.raises(StateError, match=words):
            each.result(120)
    view = consortium.view(spec)
    assert (view.state, view.awaited) == ("failed", ())
    assert words in view.note
    assert any(words in entry.action for entry in consortium.platform.operator.audit(5).entries)
    assert stored(consortium) == []


def stored(consortium):
    with consortium.platform.provider.database.read() as connection:
        rows = connection.execute(select(jobs.c.mediator, parties.c.message, parties.c.reply).join(parties))
        return [value for row in rows for value in row if value is not None]


def await_only_the_last(consortium, spec, round_number):
    eventually(lambda: ((view := consortium.view(spec)).round, view.awaited) == (round_number, ("c0003",)))


def test_a_party_that_does_not_join_by_the_deadline_is_named(consortium):
    spec = consortium.create()
    joined = [consortium.join(spec, place) for place in (0, 1)]
    await_only_the_last(consortium, spec, 0)
    consortium.platform.clock.advance(hours=23)
    scheduler.run_due(consortium.platform.provider)
    assert consortium.view(spec).state == "joining"
    consortium.platform.clock.advance(hours=2)
    check_all_are_told(consortium, spec, joined, "'c0003' did not join by the deadline")
    with pytest.raises(StateError, match="The job is over"):
        consortium.prepare(spec, 2)


def test_a_party_that_drops_out_is_named(consortium_on_either):
    consortium = consortium_on_either
    spec = consortium.create()
    joined = [consortium.join(spec, place) for place in (0, 1)]
    consortium.send(spec, 2, 0, consortium.prepare(spec, 2).party.start())
    await_only_the_last(consortium, spec, 1)
    consortium.platform.clock.advance(seconds=consortium.platform.provider.settings.round_seconds + 1)
    check_all_are_told(consortium, spec, joined, "'c0003' dropped out in round 1")


def test_a_party_that_declines_is_named(consortium):
    spec = consortium.create()
    joined = [consortium.join(spec, place) for place in (0, 1)]
    consortium.parties[2].cancel(spec.job)
    check_all_are_told(consortium, spec, joined, "'c0003' left")


@pytest.mark.parametrize(("round_number", "garbage"), [(0, b""), (0, b"\x01{"), (1, b"\x04abc")])
def test_a_party_that_sends_garbage_is_named(consortium, round_number, garbage):
    spec = consortium.create()
    joined = [consortium.join(spec, place) for place in (0, 1)]
    if round_number:
        consortium.send(spec, 2, 0, consortium.prepare(spec, 2).party.start())
    await_only_the_last(consortium, spec, round_number)
    consortium.send(spec, 2, round_number, garbage)
    check_all_are_told(consortium, spec, joined, "'c0003' sent")


def test_a_party_that_sends_anothers_keys_is_named(consortium):
    spec = consortium.create()
    borrowed = consortium.prepare(spec, 0).party.start()
    joined = [consortium.join(spec, place) for place in (0, 1)]
    consortium.send(spec, 2, 0, borrowed)
    check_all_are_told(consortium, spec, joined, "'c0003' sent keys that are not its own")


def test_parties_stop_if_the_provider_swaps_a_key(consortium, monkeypatch):
    honest = mediator.step

    def swapping(spec, state, messages):
        state, replies = honest(spec, state, messages)
        first, second, third = Advertisements.from_json(replies["c0001"]).adverts
        swapped = Advertisement(**dict(third) | {"mask_key": second.mask_key})
        return state, replies | {"c0001": Advertisements(adverts=(first, second, swapped)).to_json()}

    monkeypatch.setattr(mediation, "step", swapping)
    spec = consortium.create()
    deceived, *others = [consortium.join(spec, place) for place in range(3)]
    with pytest.raises(VerificationError, match="The keys of 'c0003' are not signed for this job"):
        deceived.result(120)
    check_all_are_told(consortium, spec, others, "'c0001' left")


def test_too_few_rows_end_the_job_with_that_reason(consortium):
    consortium.rows = [rows[:1] for rows in consortium.rows]
    spec = consortium.create(n_clusters=4)
    for each in [consortium.join(spec, place) for place in range(3)]:
        with pytest.raises((InputError, StateError), match="hold only 3 rows"):
            each.result(120)
    assert "hold only 3 rows" in consortium.view(spec).note


def test_a_message_must_be_within_the_limit_in_its_round_and_the_only_one(consortium):
    spec = consortium.create()
    with pytest.raises(LimitError, match=f"at most {mediator.largest_message(spec):,} bytes"):
        consortium.send(spec, 0, 0, bytes(mediator.largest_message(spec) + 1))
    with pytest.raises(StateError, match="has not reached round 1"):
        consortium.send(spec, 0, 1, b"\x04")
    assert len(consortium.view(spec).awaited) == 3
    prepared = consortium.prepare(spec, 0)
    consortium.send(spec, 0, 0, consortium.prepare(spec, 0).party.start())
    with pytest.raises(StateError, match="from elsewhere"):
        consortium.join(spec, 0, prepared).result(120)
    assert consortium.view(spec).state == "joining"


def test_every_message_can_be_sent_again_after_a_lost_reply(consortium, monkeypatch):
    attempt, lost = Client._attempt, set()

    def losing(client, method, path, body):
        reply = attempt(client, method, path, body)
        if method == "PUT" and (client, path) not in lost:
            lost.add((client, path))
            raise _LostReplyError
        return reply

    monkeypatch.setattr(Client, "_attempt", losing)
    assert consortium.run(consortium.create(max_iter=2))[0].sizes.sum() == 900
    assert len(lost) >= 3 * 4


def test_a_job_outlasts_a_restart_of_the_provider(consortium_on_either):
    consortium = consortium_on_either
    spec, paused, go_on = consortium.create(), threading.Event(), threading.Event()
    slow = consortium.prepare(spec, 2)
    answer = slow.party.answer
    slow.party.answer = lambda reply: (paused.set(), go_on.wait(), answer(reply))[-1]
    joined = [consortium.join(spec, 0), consortium.join(spec, 1), consortium.join(spec, 2, slow)]
    try:
        assert paused.wait(120)
        with consortium.platform.provider_stopped():
            go_on.set()
    finally:
        go_on.set()
    assert [each.result(120).sizes.sum() for each in joined] == [900] * 3


def test_a_party_gives_up_on_a_provider_that_stays_away(consortium):
    spec = consortium.create()
    prepared = consortium.prepare(spec, 0)
    start = prepared.party.start

    def start_too_late():
        consortium.platform.stop_provider()
        consortium.platform.clock.advance(days=2)
        return start()

    prepared.party.start = start_too_late
    with pytest.raises(UnavailableError, match="cannot be reached"):
        consortium.join(spec, 0, prepared).result(120)
    consortium.platform.start_provider()


@pytest.mark.parametrize(("attempts", "state"), [(1, "finished"), (scheduler.MOST_ATTEMPTS, "failed")])
def test_another_process_takes_the_step_of_one_that_died(consortium_on_either, attempts, state):
    platform = consortium_on_either.platform
    consortium_on_either.create("local")
    with platform.provider_stopped():
        second = Provider(platform.provider.folder, platform.database, platform.clock)

        def look():
            scheduler.run_due(second)
            with second.database.read() as connection:
                return connection.scalar(select(jobs.c.state))

        with second.database.write() as connection:
            connection.execute(update(parties).values(awaited=False, message=b"\x06"))
            now = platform.clock()
            lease = {"lease": "of the dead", "leased_until": now + LEASE, "attempts": attempts}
            connection.execute(update(jobs).values(state="mediating", deadline=now, **lease))
        assert look() == "mediating"
        platform.clock.offset += LEASE
        eventually(lambda: look() == state)
        second.database.close()


def test_a_long_step_holds_up_nothing_and_is_taken_once(consortium, monkeypatch):
    honest, calls, go_on = mediator.step, [], threading.Event()
    monkeypatch.setattr(
        mediation, "step", lambda *given: (calls.append(1), go_on.wait(120), honest(*given))[-1]
    )
    spec = consortium.create("local")
    joined = [consortium.join(spec, place) for place in range(3)]
    eventually(lambda: calls)
    for _ in range(scheduler.MOST_ATTEMPTS + 1):
        consortium.platform.clock.offset += LEASE
        scheduler.run_due(consortium.platform.provider)
    assert consortium.operator.cancel(consortium.create().job).state == "cancelled"
    assert consortium.view(spec).state == "mediating"
    go_on.set()
    assert [len(each.result(120).labels) for each in joined] == [270, 450, 180]
    assert len(calls) == 1


def test_a_fault_in_the_mediator_ends_the_job(consortium, monkeypatch):
    monkeypatch.setattr(mediation, "step", lambda *_: 1 / 0)
    spec = consortium.create()
    check_all_are_told(consortium, spec, [consortium.join(spec, p) for p in range(3)], "The mediator failed")


def test_rows_that_were_sent_are_gone_from_the_providers_files(consortium, monkeypatch):
    honest, sent = mediator.step, []
    monkeypatch.setattr(mediation, "step", lambda *args: (sent.append(args[2]["c0001"]), honest(*args))[-1])
    consortium.run(consortium.create("central"))
    rows = max(sent, key=len)
    pieces = [rows[at : at + 32] for at in range(1, len(rows) - 32, 500)]
    assert len(rows) == 1 + 270 * 4 * 8

    def traces():  # read by another process, since closing a file would drop this one's locks on it
        files = consortium.platform.provider.folder.glob("provider.db*")
        content = subprocess.run(["cat", *files], capture_output=True, check=True).stdout
        return any(piece in content for piece in pieces)

    assert not any(stored(consortium))
    eventually(lambda: not traces(), seconds=30)
    consortium.platform.clock.advance(hours=1)
    eventually(lambda: stored(consortium) == [])
