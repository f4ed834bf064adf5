import signal
from fractions import Fraction
from statistics import mean, variance

import pytest
from sqlalchemy import update
from support import harness
from support.harness import eventually
from support.real_processes import enrol, kill, open_period, put_answers, start_agent

from peerveil.demo.platform import LocalPlatform
from peerveil.provider.provider import Provider
from peerveil.provider.schema import runs
from peerveil.transport.tasks_api import TaskStatus


@pytest.mark.slow
def test_agents_killed_in_each_round_and_a_killed_provider_leave_exact_figures(tmp_path):
    """Member 0 is played by the test, and holds each round open until the kills are done."""
    with LocalPlatform(tmp_path, harness.programme(protocol="members", policy=harness.EXACT)) as platform:
        members, operator, provider = (
            enrol(platform, Retail=22),
            platform.operator,
            Provider(tmp_path / "provider"),
        )
        open_period(platform)
        members[0].submit(harness.answers_of(0))

        def start(number):
            platform.processes[number] = start_agent(members[number])

        def awaited(round, *numbers):
            expected = [(round, tuple(f"Company {number:04}" for number in numbers))]
            eventually(lambda: [(run.round, run.awaited) for run in operator.runs().runs] == expected)

        def lose_one_and_restart_another(lost, restarted):
            kill(platform.processes[lost])
            kill(platform.processes[restarted])
            start(restarted)

        def end_round():
            members[0].do_task(status := members[0].provider.get("/v1/turn", TaskStatus))
            with provider.database.write() as connection:
                connection.execute(
                    update(runs).where(runs.c.round == status.task.round).values(deadline=provider.clock())
                )

        for number in range(1, 22):
            put_answers(members[number], "2025-Q1", harness.answers_of(number))
            start(number)
        eventually(lambda: operator.period("2025-Q1").submitted == 22)
        lose_one_and_restart_another(1, 11)
        operator.close("2025-Q1")

        awaited(2, 0, 1)
        lose_one_and_restart_another(2, 12)
        end_round()

        awaited(3, 0, 2)
        lose_one_and_restart_another(3, 13)
        kill(platform.processes["provider"])
        platform.start("provider", "provider", "serve")
        eventually(lambda: harness.is_up(platform.url))
        for number in range(4, 8):  # unmasking needs 15 of the 22, and without these there are 14
            platform.processes[number].send_signal(signal.SIGSTOP)
        end_round()

        awaited(4, 0, 3, 4, 5, 6, 7)
        for number in range(4, 8):
            kill(platform.processes[number])
        start(4)
        eventually(lambda: operator.period("2025-Q1").state == "released")

        [release] = operator.releases("2025-Q1")
        for name, figures in release.figures.items():
            values = [
                Fraction(harness.answers_of(number)[name]) for number in range(22) if number not in (1, 2)
            ]
            assert (figures.answers, figures.exact) == (
                20,
                {"mean": mean(values), "stddev": variance(values)},
            )
        eventually((members[4].folder / "inbox" / "report-2025-Q1.xlsx").exists)
        provider.database.close()
