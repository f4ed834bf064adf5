"""Nothing that a peer sends gets further than a PeerveilError, which is what every loop catches."""

import os
from collections import Counter
from functools import partial

import numpy as np
import pytest
from support import harness
from support.checkpoints import checkpoint
from support.members_in_memory import NOW, Run
from support.mutations import damaged, damaged_bytes, search
from support.three_parties import outcomes, run_three

from peerveil.authority.trustee import trustee_of
from peerveil.benchmarking.members.messages import Round, Task
from peerveil.benchmarking.members.participant import Participant
from peerveil.clustering.in_memory import LocalSignatures
from peerveil.clustering.mediator import MediatorState, step
from peerveil.clustering.party import Party
from peerveil.clustering.rows import as_rows
from peerveil.clustering.spec import JobSpec
from peerveil.errors import PeerveilError
from peerveil.member.agent import Agent
from peerveil.member.pacing import Pacer
from peerveil.provider.computation.batch import BatchRunner
from peerveil.transport.client import Client
from peerveil.transport.tasks_api import TaskStatus
from peerveil.trustee.batch import compute_batch

pytestmark = pytest.mark.usefixtures("unthrottled")


class Saboteur:
    """Damages the one message that has the given number, counting from 0."""

    def __init__(self, random, number, signers=()):
        self._damage, self._left = partial(damaged, random, signers=signers), number

    def __call__(self, message):
        self._left -= 1
        return self._damage(message) if self._left == -1 else message


def signers_on(platform):
    members = [member.credentials for member in platform.members]
    return [platform.authority.trustee, platform.authority.signer, platform.provider.credentials, *members]


def with_damaged_reply(work, saboteur):
    request = Client.request
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Client, "request", lambda *arguments: saboteur(request(*arguments)))
        work()


@pytest.mark.slow
def test_the_trustees_and_the_provider(platform):
    platform.enrol(Mills=15)
    platform.operator.open("2025-Q1")
    signers, workers = signers_on(platform), (platform.trustee, platform.invited_trustee)

    def search_replies(count):
        """Those about the period come after the two about the seat and the publications."""
        go_back = checkpoint(platform)

        def attempt(random):
            go_back()
            with_damaged_reply(platform.trustee.step, Saboteur(random, 2 + random.randrange(count), signers))

        search(attempt, 20)
        go_back()
        for worker in workers:
            worker.step()

    search_replies(1)
    platform.submit()
    platform.operator.close("2025-Q1")
    search_replies(3)
    search_replies(2)

    go_back, counts = checkpoint(platform), Counter()
    sides = (
        BatchRunner(platform.provider, "2025-Q1", 1000).run,
        partial(compute_batch, trustee_of(platform.authority), "2025-Q1"),
        partial(compute_batch, platform.invited.trustee, "2025-Q1"),
    )

    def count(sender, recipient, message):
        counts[sender, recipient] += 1
        return message

    run_three(lambda links: sides[links.seat](links), alter=count)

    def attempt(random):
        link = random.choice(sorted(counts))
        last = counts[link] - 1
        saboteur = Saboteur(
            random, random.choice((0, 0, 1, 2, 3, last - 1, last, random.randrange(last))), signers
        )
        go_back()
        results = outcomes(
            lambda links: sides[links.seat](links),
            lambda sender, recipient, message: saboteur(message) if (sender, recipient) == link else message,
        )
        platform.operator.status()
        if errors := [result for result in results if isinstance(result, Exception)]:
            raise min(errors, key=lambda error: isinstance(error, PeerveilError))

    search(attempt, 30)


def test_an_agent(platform, tmp_path):
    (member, *_) = platform.enrol(Mills=15)
    platform.play()
    platform.open("2025-Q2")
    (inbox := tmp_path / "inbox").mkdir()
    (file := inbox / "2025-Q2.csv").write_text("KPI,Value\nMargin,12\nDays,30\n")
    os.utime(file, (0, 0))
    signers = signers_on(platform)

    def attempt(random):
        (member.folder / "sent" / "2025-Q2").unlink(missing_ok=True)
        (reports := tmp_path / random.randbytes(8).hex()).mkdir()
        agent = Agent(member, inbox, reports, Pacer())
        # The authority is trusted to sign sense.
        saboteur = Saboteur(random, random.randrange(12), signers[2:])
        with_damaged_reply(lambda: agent.act(member.provider.get("/v1/turn", TaskStatus)), saboteur)

    search(attempt, 20)


def test_tasks_and_replies_of_the_members_protocol():
    run = Run(harness.programme(protocol="members"), [harness.answers_of(number) for number in range(16)])
    own, before = run.participants[0], {}
    for round, play in (
        (Round.SHARE, run.share),
        (Round.MASK, partial(run.mask, {15})),
        (Round.UNMASK, run.unmask),
    ):
        before[round], revealed = own.progress, play()

    def answer(random):
        round = random.choice(list(before))
        task = Task.from_json(damaged(random, own.progress.tasks[round].to_json(), run.members))
        Participant(run.members[0], run.programme, before[round]).answer(task, [], NOW, ())

    def tally(random):
        replies = random.choice((run.masked, revealed))
        whole = replies[place := random.choice(list(replies))]
        # Another length is refused on arrival.
        replies[place] = damaged_bytes(random, whole).ljust(len(whole))[: len(whole)]
        try:
            run.tally(revealed)
        finally:
            replies[place] = whole

    search(answer, 100)
    search(tally, 30)


@pytest.mark.parametrize(
    "method", ["central-noise", "central-projection", "distributed", "masked", "private"]
)
def test_clustering_messages(method):
    settings = {"n_clusters": 2, "bounds": [(-3, 3)] * 2, "seed": 1, "max_iter": 2}
    spec = JobSpec.build(parties=["a", "b"], columns=["x", "y"], method=method, **settings)
    rows, signatures = as_rows(np.random.default_rng(0).normal(size=(30, 2)), "a"), LocalSignatures()

    def attempt(random):
        saboteur, state = Saboteur(random, random.randrange(16)), MediatorState()
        parties = [
            Party(spec, name, rows, partial(signatures.sign, name), signatures.verify) for name in "ab"
        ]
        messages = [party.start() for party in parties]
        while not state.finished:
            state, replies = step(spec, state, dict(zip("ab", map(saboteur, messages), strict=True)))
            messages = [
                party.answer(saboteur(replies[name])) or b""
                for name, party in zip("ab", parties, strict=True)
            ]

    search(attempt, 30)
