"""The agent, and the three ways in which it learns that it has a task."""

import gzip
import logging
import os
import random
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import xlsxwriter
from support.harness import EXACT, eventually

from peerveil.errors import RefusedError, StateError
from peerveil.member.agent import Agent
from peerveil.member.pacing import IntervalPacer, NotifyPacer, Position, SleepRule, make_pacer
from peerveil.provider.provider import Settings
from peerveil.study.polling import simulate
from peerveil.transport.member_api import Done
from peerveil.transport.tasks_api import Address, TaskStatus

QUICK = SleepRule(arrival_interval=0.3, tick=0.02)


def put_file(inbox, name, text):
    inbox.mkdir(exist_ok=True)
    (inbox / "draft").write_text(text)
    os.utime(inbox / "draft", (0, 0))
    (inbox / "draft").replace(inbox / name)


@contextmanager
def agents(platform, pacer_for, until=lambda status: status.settled is not None):
    pacers, threads = [pacer_for() for _ in platform.members], []
    for member, pacer in zip(platform.members, pacers, strict=True):
        inbox = member.folder / "inbox"
        inbox.mkdir(exist_ok=True)
        threads.append(
            threading.Thread(target=Agent(member, inbox, inbox, pacer).run, args=(until,), daemon=True)
        )
        threads[-1].start()
    try:
        yield threads
    finally:
        for pacer in pacers:
            pacer.stop()


@pytest.mark.parametrize(
    ("protocol", "orchestration"),
    [("members", "wait"), ("members", "interval"), ("members", "notify"), ("trustee", "wait")],
)
@pytest.mark.sampled
def test_agents_find_the_file_take_part_and_write_the_report(make_platform, protocol, orchestration):
    platform = make_platform(protocol=protocol, policy=EXACT)
    platform.provider.settings = Settings(notify_hosts=frozenset({"127.0.0.1"}))
    for number, member in enumerate(platform.enrol(Retail=15)):
        put_file(member.folder / "inbox", "figures 2025-q1.csv", f"KPI;Answer\nDays;{20 + number}\n")
        put_file(member.folder / "inbox", "2024-Q4.csv", "KPI;Answer\nDays;1\n")
    with agents(platform, lambda: make_pacer(orchestration, QUICK, "127.0.0.1", 0)) as threads:
        platform.open()
        eventually(lambda: platform.operator.period("2025-Q1").submitted == 15, seconds=40)
        platform.release()
        eventually(lambda: not any(thread.is_alive() for thread in threads), seconds=40)
    assert next(platform.operator.releases("2025-Q1")).figures["Days"].exact["mean"] == 27
    for member in platform.members:
        assert member.profile().company in (member.folder / "inbox" / "report-2025-Q1.html").read_text()
        assert not list(member.folder.glob("runs/*"))


def test_the_agent_outlasts_a_bad_file_and_an_absent_provider_and_logs_no_answer(platform, caplog):
    caplog.set_level(logging.DEBUG, "peerveil")
    [member] = platform.enrol(Retail=1)
    inbox = member.folder / "inbox"
    put_file(inbox, "2025-Q1.csv", "KPI,Answer\nDays,987654\n")
    platform.open()
    with agents(platform, lambda: IntervalPacer(QUICK)):
        eventually(lambda: "2025-Q1.csv was not sent" in caplog.text)
        with pytest.raises(StateError, match="Another agent"):
            Agent(member, inbox, None, IntervalPacer(QUICK)).run()
        with platform.provider_stopped():
            eventually(lambda: "cannot be reached" in caplog.text)
        for sequence, days in enumerate((31, 32), 1):
            put_file(inbox, "2025-Q1.csv", f"KPI,Answer\nDays,{days}\n")
            eventually(lambda: (own := member.periods()[0].own) and own.sequence == sequence)  # noqa: B023
    assert "987654" not in caplog.text


@pytest.mark.parametrize("name", ["2025-Q1.xlsm", "2025-Q1.csv.gz", "KPIs 2025-Q1.XLSB"])
def test_the_agent_reads_a_file_by_its_content_and_names_those_it_passes_over(platform, caplog, name):
    [member] = platform.enrol(Retail=1)
    inbox = member.folder / "inbox"
    others = [
        *(
            f"2025-Q1{end}"
            for end in (".csv.part", ".xlsx.crdownload", ".csv~", ".bak.csv", ".csv.bak.gz", ".pdf")
        ),
        *("~$2025-Q1.xlsx", ".~lock.2025-Q1.ods#", "Backup of 2025-Q1.xlsx", "report-2025-Q1 (1).xlsx"),
    ]
    for other in [*others, "report-2025-Q1.xlsx", "2024-Q4.pdf"]:
        put_file(inbox, other, "KPI,Answer\nDays,1\n")
    (inbox / "2025-Q1.zip").mkdir()
    if name.endswith(".gz"):
        (inbox / name).write_bytes(gzip.compress(b"KPI,Answer\nDays,31\n"))
    else:
        with xlsxwriter.Workbook(inbox / name) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["KPI", "Answer"])
            sheet.write_row(1, 0, ["Days", 31])
    os.utime(inbox / name, (0, 0))
    platform.open()
    agent = Agent(member, inbox, inbox, IntervalPacer(QUICK))
    for _ in range(2):
        agent.act(member.provider.get("/v1/turn", TaskStatus))
    assert member.open_period().history[-1].answers == {"Days": 31}
    passed_over = re.findall("Passed over (.*?): ", caplog.text)
    assert sorted(passed_over) == sorted([*others, "2025-Q1.zip"])


def test_a_held_request_returns_when_another_process_has_news(platform_on_either):
    platform = platform_on_either
    [member] = platform.enrol(Retail=1)
    platform.operator.open("2025-Q1")
    seen, statuses = member.provider.get("/v1/turn", TaskStatus).state, []
    holder = threading.Thread(
        target=lambda: statuses.append(
            member.provider.get("/v1/turn", TaskStatus, {"hold": 50, "seen": seen})
        )
    )
    holder.start()
    eventually(lambda: platform.app.state.long_polls._waiting)
    platform.provider.on_signal = lambda: None  # as if the news were written elsewhere
    platform.drain()
    holder.join(30)
    assert [status.open for status in statuses] == ["2025-Q1"]


def test_notify_is_off_unless_the_host_is_listed(platform):
    [member] = platform.enrol(Retail=1)
    pacer = NotifyPacer("127.0.0.1", 0)
    for hosts in (frozenset(), frozenset({"localhost", "127.0.0.1:1"})):
        platform.provider.settings = Settings(notify_hosts=hosts)
        with pytest.raises(RefusedError, match="--notify-host"):
            Agent(member, member.folder, None, pacer).run()
    pacer.stop()


def test_a_notification_carries_nothing_and_follows_no_redirect(platform):
    calls = []

    class Redirecting(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append((self.path, self.headers.get("content-length", "0")))
            self.send_response(307)
            self.send_header("location", "/elsewhere")
            self.end_headers()

    [member] = platform.enrol(Retail=1)
    platform.provider.settings = Settings(notify_hosts=frozenset({"127.0.0.1"}))
    with HTTPServer(("127.0.0.1", 0), Redirecting) as server:
        member.provider.send(
            "PUT", "/v1/profile/address", Address(url=f"http://127.0.0.1:{server.server_port}"), Done
        )
        platform.operator.open("2025-Q1")
        for server.timeout in (30, 0.5):
            server.handle_request()
    assert calls == [("/", "0")]


@pytest.mark.parametrize(
    ("position", "longest"), [(Position(), 2880), (Position(2, 4, 10), 480), (Position(1, 10, 10), 1)]
)
def test_the_sleep_follows_the_papers_formula(position, longest):
    chance = random.Random(1)
    sleeps = [SleepRule(factor=2, arrival_interval=1440, tick=1).draw(position, chance) for _ in range(2000)]
    assert 1 <= min(sleeps) <= 1 + longest / 100
    assert 0.99 * longest <= max(sleeps) <= longest


def test_the_simulated_time_is_linear_in_the_factor_and_near_one_interval():
    slow, fast = (simulate("interval", 10, factor, 300, random.Random(3)) for factor in (4, 0.5))
    assert slow.completion_ticks / fast.completion_ticks == pytest.approx(8, rel=0.1)
    assert 0.7 < slow.completion_in_polling_intervals < 1.2
    assert slow.requests_per_member_per_arrival_interval < fast.requests_per_member_per_arrival_interval
