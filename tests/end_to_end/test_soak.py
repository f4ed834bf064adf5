"""Kills each role at seeded random moments while periods are played.

PEERVEIL_SOAK_KILLS=200 is the long run.
"""

import itertools
import os
import random
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from sqlalchemy import func, select
from support import harness
from support.expected import expected_of
from support.harness import eventually
from support.real_processes import PEERVEIL, enrol, kill, put_answers

from peerveil.authority.invitations import reissue
from peerveil.demo.platform import LocalPlatform
from peerveil.errors import RefusedError, StateError, UnavailableError
from peerveil.member.member import Member
from peerveil.programme.calendar import Period
from peerveil.provider.provider import Provider
from peerveil.trustee.schema import admissions

KILLS = int(os.environ.get("PEERVEIL_SOAK_KILLS", 5))
COMMANDS = {
    "provider": ("provider", "serve"),
    "trustee": ("authority", "trustee", "--interval", "0.05", "--batch", "1"),
    "invited trustee": ("trustee", "run", "--interval", "0.05", "--batch", "1"),
    "authority": ("authority", "serve"),
}


def persist(action, *arguments, also=()):
    def attempt():
        with suppress(UnavailableError, *also):
            return [action(*arguments)]

    return eventually(attempt)[0]


class Chaos:
    def __init__(self, platform):
        self.platform, self.kills, self.owed_member_kills = platform, Counter(), 0

    def run(self):
        chance = random.Random(8)
        roles = [role for _ in range(KILLS) for role in chance.sample([*COMMANDS, "member"], 5)][:KILLS]
        for role in roles:
            time.sleep(chance.uniform(0, 2.5))
            if role in COMMANDS:
                kill(self.platform.processes[role])
                self.platform.start(role, *COMMANDS[role])
                eventually(lambda: harness.is_up(self.platform.url))
                self.kills[role] += 1
            else:
                self.owed_member_kills += 1

    def interrupt_a_submission(self, member, period, answers, chance):
        """Runs the real command with other answers, and kills it part of the way through."""
        while self.kills["member"] < self.owed_member_kills:
            command = [
                *PEERVEIL,
                "member",
                "submit",
                put_answers(member, period, answers),
                "--folder",
                member.folder,
            ]
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            time.sleep(chance.uniform(0.3, 0.7))
            kill(process)
            self.kills["member"] += 1


def test_no_acknowledged_submission_is_lost_and_no_roster_is_released_twice_or_wrongly(tmp_path):
    programme, chance = harness.programme(calendar={"every": "month", "first": "2000-01"}), random.Random(8)
    with LocalPlatform(tmp_path, programme) as platform, ThreadPoolExecutor(1) as pool:
        members, operator, chaos = enrol(platform, Mining=15, Retail=15), platform.operator, Chaos(platform)
        provider = Provider(tmp_path / "provider")
        killing = pool.submit(chaos.run)

        def state_of(period):
            return {each.name: each.state for each in persist(operator.status).periods}.get(period)

        def change_state(period, action, former):
            while state_of(period) == former:  # the reply may be lost after the change was made
                with suppress(UnavailableError, StateError):
                    action(period)

        for index in itertools.count():
            period = Period.parse("2000-01").shifted(index).name
            answers = [harness.answers_of(number, index % 40) for number in range(len(members))]
            change_state(period, operator.open, None)
            eventually(lambda: not persist(operator.period, period).notes)  # noqa: B023
            chaos.interrupt_a_submission(members[0], period, {"Days": 365 - index % 300}, chance)
            for member, own in zip(members, answers, strict=True):
                # A killed command's upload can land late, and take the sequence number.
                persist(lambda: member.submit(own, same_answers=True), also=[RefusedError])  # noqa: B023
            link = reissue(platform.authority, "c0001").link
            members[1] = persist(Member.join, link, members[1].folder)
            change_state(period, operator.close, "open")
            eventually(lambda: state_of(period) == "released")  # noqa: B023

            releases = persist(lambda: sorted(operator.releases(period), key=lambda release: release.name))  # noqa: B023
            given = list(zip(members, answers, strict=True))
            for release, part in zip(releases, (given[:15], given[15:]), strict=True):
                assert release.figures == expected_of(platform, release, dict(part), provider=provider)
            if killing.done() and chaos.kills["member"] == chaos.owed_member_kills:
                break
        killing.result()
        with platform.authority.ledger.read() as connection:
            # Two groups and all members.
            assert connection.scalar(select(func.count()).select_from(admissions)) == 3 * (index + 1)
    assert chaos.kills.total() == KILLS
    print(f"{index + 1} periods survived these kills: {dict(chaos.kills)}")
