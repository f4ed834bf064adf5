"""The `members` protocol with 50 agents and 200 KPIs of 32 bits: one member's cost, and the three paces.

The measured member has a process of its own, so it shares no cache with the others. Its figures cover
HTTP, signatures and writing each step to disk. There is no peer to run.
"""

import itertools
import multiprocessing
import random
import socket
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

from peerveil.authority.invitations import invite
from peerveil.demo.platform import LocalPlatform
from peerveil.member.agent import Agent
from peerveil.member.member import Member
from peerveil.member.pacing import SleepRule, make_pacer
from peerveil.programme.calendar import Period
from peerveil.programme.programme import Programme
from peerveil.spreadsheets.member_list import Company

MEMBERS, KPIS, HIGHEST, REPEATS = 50, 200, 4_000_000_000, 5
SLEEP_RULE = SleepRule(arrival_interval=2, tick=0.05)
PROGRAMME = Programme(
    name="Benchmark",
    protocol="members",
    calendar={"every": "month", "first": "2020-01"},
    policy={"min_interval": 0},
    kpis=[{"name": f"KPI {number}", "range": [0, HIGHEST], "decimals": 0} for number in range(KPIS)],
)


def answers():
    return {kpi.name: Decimal(random.randrange(HIGHEST)) for kpi in PROGRAMME.kpis if random.random() < 0.9}


def take_part(member, period, orchestration):
    pacer = make_pacer(orchestration, SLEEP_RULE, "127.0.0.1", 0)
    Agent(member, member.folder, None, pacer).run(until=lambda status: status.settled == period)
    pacer.stop()


def measured_member(folder, period):
    """CPU seconds and bytes, for reading the programme and checking the answers, and for the four rounds."""
    traffic, send, receive = [], socket.socket.send, socket.socket.recv
    socket.socket.send = lambda *arguments: traffic.append(sent := send(*arguments)) or sent
    socket.socket.recv = lambda *arguments: traffic.append(len(data := receive(*arguments))) or data
    member, own = Member(folder), answers()
    member.profile()  # a running agent has its connection already
    marks = [(time.process_time(), sum(traffic))]
    prepared = member.prepare(own)
    marks.append((time.process_time(), sum(traffic)))
    member.submit(prepared)
    take_part(member, period, "wait")
    marks.append((time.process_time(), sum(traffic)))
    return [(later[0] - earlier[0], later[1] - earlier[1]) for earlier, later in itertools.pairwise(marks)]


def play(platform, members, period, orchestration):
    """Seconds from the close to the last agent's learning of the release."""
    with ThreadPoolExecutor(len(members)) as pool:
        list(pool.map(lambda member: member.submit(answers()), members))
        platform.await_period(period, lambda status: status.submitted == MEMBERS)
        agents = [pool.submit(take_part, member, period, orchestration) for member in members]
        time.sleep(2)
        began = time.perf_counter()
        platform.operator.close(period)
        for agent in agents:
            agent.result()
        seconds = time.perf_counter() - began
    if [release.members for release in platform.operator.releases(period)] != [MEMBERS]:
        raise RuntimeError("Not every member was counted.")
    return seconds


def main(folder):
    companies = [Company(str(number), f"Company {number}", "", {}) for number in range(MEMBERS)]
    periods = (Period.parse("2020-01").shifted(index).name for index in itertools.count())
    with LocalPlatform(folder, PROGRAMME, provider_options=["--notify-host", "127.0.0.1"]) as platform:
        platform.operator.import_members(companies)
        members = [Member.join(to.link, folder / to.id) for to in invite(platform.authority, companies)]
        costs = []
        for index in range(REPEATS):
            platform.operator.open(period := next(periods))
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                cost = pool.submit(measured_member, members[index].folder, period)
                play(platform, members[:index] + members[index + 1 :], period, "wait")
                costs.append(cost.result())
        for name, samples in zip(
            ("Programme and checks", "Four rounds"), zip(*costs, strict=True), strict=True
        ):
            cpu, traffic = map(statistics.median, zip(*samples, strict=True))
            print(f"{name:<24}{1000 * cpu:5.1f} ms of CPU, {traffic / 1000:.1f} kB")

        seconds = {"wait": [], "interval": [], "notify": []}
        for orchestration in (
            ["wait"] * REPEATS + ["interval"] + ["notify"] * REPEATS
        ):  # a stored address slows the others
            platform.operator.open(period := next(periods))
            seconds[orchestration].append(play(platform, members, period, orchestration))
        for orchestration, samples in seconds.items():
            print(f"{orchestration:<24}{statistics.median(samples):5.2f} s from close to release")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
