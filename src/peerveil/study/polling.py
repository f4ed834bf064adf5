"""The benchmarking paper's figures 9 and 10: how long a run takes when agents poll, and at what load."""

import heapq
import random
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from statistics import fmean

from matplotlib.axes import Axes

from peerveil.benchmarking.members.messages import Round
from peerveil.member.pacing import Orchestration, Position, SleepRule
from peerveil.reports.plots import plot
from peerveil.spreadsheets.writing import write_table
from peerveil.transport.tasks_api import HOLD_SECONDS

ARRIVAL_INTERVAL = 1440
"""In ticks. The paper's: one new member a day, which makes a tick a minute."""
TICK_SECONDS = 60
FACTORS = (0.125, 0.25, 0.5, 1, 2, 4, 8)
SIZES = (5, 10, 20, 30, 40, 50)
ROUND_TRIP = 0.03 / TICK_SECONDS


@dataclass(frozen=True)
class Result:
    orchestration: Orchestration
    factor: float | None
    members: int
    completion_ticks: float
    completion_in_polling_intervals: float | None
    requests_per_member_per_arrival_interval: float


def simulate(
    orchestration: Orchestration, members: int, factor: float, runs: int, chance: random.Random
) -> Result:
    """A run starts at a random moment, once the agents have settled into their idle sleeps after the last.

    As in the paper, the time to compute is left out. A request takes one round trip.
    """
    rule, hold = SleepRule(factor, ARRIVAL_INTERVAL, tick=1), HOLD_SECONDS / TICK_SECONDS
    # Under `wait` the held request brings the task; under `notify` the call comes first, and then a request.
    reaction = {"wait": ROUND_TRIP, "notify": 2 * ROUND_TRIP, "interval": None}[orchestration]
    now, requests, durations = 0.0, 0.0, []
    polls = [(rule.draw(Position(), chance) * chance.random(), member) for member in range(members)]
    heapq.heapify(polls)
    for _ in range(runs):
        settling = 0 if reaction else 2 * factor * ARRIVAL_INTERVAL
        start, round, finished = now + settling + chance.expovariate(1 / ARRIVAL_INTERVAL), 0, set[int]()
        if reaction is not None:
            now = start + len(Round) * reaction
            requests += members * len(Round)
        while reaction is None and round < len(Round):
            now, member = heapq.heappop(polls)
            requests += 1
            position = Position()
            if now >= start:
                finished.add(member)
                if round < len(Round) - 1:  # who has done the last round is told that nothing is under way
                    position = Position(round + 1, len(finished), members)
                if len(finished) == members:
                    round, finished = round + 1, set()
            heapq.heappush(polls, (now + rule.draw(position, chance), member))
        durations.append(now - start)
    if reaction is not None:
        requests += members * now / hold  # both look again after this long
    return Result(
        orchestration,
        factor if reaction is None else None,
        members,
        fmean(durations),
        fmean(durations) / (factor * ARRIVAL_INTERVAL) if reaction is None else None,
        requests / members / (now / ARRIVAL_INTERVAL),
    )


def run_study(out: Path, runs: int, seed: int) -> list[Result]:
    chance = random.Random(seed)  # noqa: S311
    polled = [simulate("interval", size, factor, runs, chance) for factor in FACTORS for size in SIZES]
    ways: tuple[Orchestration, ...] = ("wait", "notify")
    prompt = [simulate(way, size, 1, runs, chance) for way in ways for size in SIZES]
    write_table(out / "polling.csv", [field.name for field in fields(Result)], map(astuple, polled + prompt))

    with plot(out / "figure-9.png", "Mean time to complete a run") as (panel,):
        for size in SIZES:
            panel.plot(
                FACTORS,
                [r.completion_ticks for r in polled if r.members == size],
                "o-",
                label=f"interval, l = {size}",
            )
        for way, style in zip(ways, ("--", ":"), strict=True):
            panel.axhline(
                fmean(r.completion_ticks for r in prompt if r.orchestration == way),
                color="black",
                linestyle=style,
                label=way,
            )
        _against_factor(panel, "minutes")
    with plot(out / "figure-10.png", "Completion time and load", columns=2) as (time, load):
        time.plot(SIZES, [intervals_needed(polled, size) for size in SIZES], "o-", label="interval")
        time.axhline(1, color="grey", linewidth=1, label="the paper's bound")
        time.axhline(0, color="black", linestyle="--", label="wait and notify")
        time.set(xlabel="members l", ylabel="polling intervals, mean over f")
        rates = [
            fmean(r.requests_per_member_per_arrival_interval for r in polled if r.factor == f)
            for f in FACTORS
        ]
        load.plot(FACTORS, rates, "o-", label="interval")
        load.axhline(
            fmean(r.requests_per_member_per_arrival_interval for r in prompt),
            color="black",
            linestyle="--",
            label="wait and notify",
        )
        _against_factor(load, "requests per member and day")
    return polled + prompt


def intervals_needed(results: list[Result], members: int) -> float:
    return fmean(
        r.completion_in_polling_intervals
        for r in results
        if r.members == members and r.completion_in_polling_intervals
    )


def _against_factor(panel: Axes, quantity: str) -> None:
    panel.set(xscale="log", yscale="log", xlabel="scaling factor f", ylabel=quantity)
    panel.set_xticks(FACTORS, [f"{factor:g}" for factor in FACTORS])
    panel.set_xticks([], minor=True)
