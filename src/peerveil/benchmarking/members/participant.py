"""A member's side of a run. All that a member refuses is refused here or in `secure_sum.Peer`."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from peerveil.benchmarking.members.messages import Advertisement, Round, Task
from peerveil.benchmarking.members.roster import Roster, bitmap, check_advertisement
from peerveil.errors import RefusedError
from peerveil.identity.credentials import Credentials
from peerveil.identity.signed import Signed
from peerveil.model import Model, not_newer
from peerveil.mpc.secure_sum import Peer, Secrets
from peerveil.programme.calendar import Period
from peerveil.programme.programme import Programme
from peerveil.programme.record import Answers


class Progress(Model):
    """All that a member must remember. It is stored before the reply that it gave rise to is sent."""

    format: Annotated[Literal[1], not_newer("The agent's state")] = 1
    programme: str
    period: str
    answers: dict[str, Decimal] = Field(repr=False)
    changed: frozenset[str]
    attempt: int
    secrets: Secrets
    offer: str = ""
    """The digest of the offer that the run began with."""
    masked_at: AwareDatetime | None = None
    """From then on these answers can be counted, whether or not this member helps to unmask them."""
    tasks: dict[Round, Task] = Field(default_factory=dict)
    replies: dict[Round, bytes] = Field(default_factory=dict, repr=False)

    def is_past(self, task: Task) -> bool:
        return (task.attempt, task.round) < (self.attempt, max(self.tasks, default=0))


class Unmasked(Model):
    """A line of the member's own ledger."""

    period: str
    at: AwareDatetime


class Participant:
    def __init__(self, member: Credentials, programme: Programme, progress: Progress) -> None:
        self._member, self._programme, self.progress = member, programme, progress
        self._seated: tuple[Roster, Peer] | None = None

    @classmethod
    def begin(
        cls,
        member: Credentials,
        programme: Programme,
        period: str,
        answers: Answers,
        changed: Collection[str],
    ) -> "Participant":
        progress = Progress(
            programme=programme.digest,
            period=period,
            answers=dict(answers),
            changed=frozenset(changed),
            attempt=1,
            secrets=Secrets.fresh(),
        )
        return cls(member, programme, progress)

    def advertisement(self) -> Signed:
        progress, kpis = self.progress, self._programme.kpis
        advertisement = Advertisement(
            programme=progress.programme,
            period=progress.period,
            attempt=progress.attempt,
            cipher_key=progress.secrets.public.cipher,
            mask_key=progress.secrets.public.mask,
            answered=bitmap(kpis, progress.answers),
            changed=bitmap(kpis, progress.changed),
        )
        return self._member.sign(advertisement)

    def answer(self, task: Task, ledger: Sequence[Unmasked], now: datetime) -> bytes:
        """The reply to a task, once it is checked that

        1. a round that was answered gets the same reply for the same task, and none for another,
        2. this member has helped to unmask no other roster for any day of this period, nor too recently,
        3. a new attempt gets fresh keys, and rounds come in order,
        4. the roster is large enough, and holds certified members of this attempt, each once, and
        5. every summed KPI still meets the policy among the survivors.
        """
        progress = self.progress
        if (task.period, task.attempt) == (
            progress.period,
            progress.attempt,
        ) and task.round in progress.tasks:  # 1
            if task != progress.tasks[task.round]:
                raise RefusedError(f"The provider asks for round {task.round} again, with other content.")
            return progress.replies[task.round]
        self._check_ledger(ledger, now)  # 2
        if task.round is Round.ADVERTISE and task.attempt > progress.attempt:  # 3
            fresh = {
                "attempt": task.attempt,
                "secrets": Secrets.fresh(),
                "masked_at": None,
                "tasks": {},
                "replies": {},
            }
            self.progress, self._seated = progress.model_copy(update=fresh), None
        elif (task.period, task.attempt, task.round) != (
            progress.period,
            progress.attempt,
            max(progress.tasks, default=1) + 1,
        ):
            raise RefusedError(
                f"The provider asks for round {task.round} of attempt {task.attempt} out of turn."
            )

        reply = self._reply(task)
        tasks, replies = self.progress.tasks | {task.round: task}, self.progress.replies | {task.round: reply}
        masked_at = now if task.round is Round.MASK else self.progress.masked_at
        self.progress = self.progress.model_copy(
            update={"tasks": tasks, "replies": replies, "masked_at": masked_at}
        )
        return reply

    def _reply(self, task: Task) -> bytes:
        if task.round is Round.ADVERTISE:
            return self.advertisement().to_json()
        roster, peer = self._seat(task)
        if task.round is Round.SHARE:
            return peer.share()
        if task.round is Round.MASK:
            answers = self.progress.answers
            codes = [kpi.encode(answers[kpi.name]) if kpi.name in answers else 0 for kpi in roster.summed]
            vectors = zip(roster.rings, (codes, [code**2 for code in codes]), strict=True)
            return peer.mask(task.senders, task.envelopes, list(vectors))
        masked_with = self.progress.tasks[Round.MASK]
        shares = peer.reveal(masked_with.senders, masked_with.envelopes, task.survivors, task.dropped)
        if fallen := roster.fallen_below_policy(task.survivors):  # 5
            raise RefusedError(
                f"Drop-outs have left too few answers, or too few changes, to unmask {fallen[0]}."
            )
        return shares

    def _seat(self, task: Task) -> tuple[Roster, Peer]:
        if self._seated is None:
            progress, trust, least = self.progress, self._member.trust, self._programme.policy.min_roster
            signed = progress.tasks.get(Round.SHARE, task).roster
            if len(signed) < least:  # 4
                raise RefusedError(f"The roster has {len(signed)} members, and the policy needs {least}.")
            read = [
                check_advertisement(trust, self._programme, progress.period, progress.attempt, each)
                for each in signed
            ]
            if len({trust.holder(each.certificate).pseudonym for each in signed}) < len(signed):
                raise RefusedError("The roster holds one member twice.")
            roster = Roster(self._programme, progress.period, signed, read)
            self._seated = roster, Peer(progress.secrets, roster.keys, roster.run)
        return self._seated

    def _check_ledger(self, ledger: Sequence[Unmasked], now: datetime) -> None:
        period, interval = (
            Period.parse(self.progress.period),
            timedelta(days=self._programme.policy.min_interval),
        )
        for line in ledger:
            if Period.parse(line.period).overlaps(period):
                raise RefusedError(f"This member has already helped to unmask a roster for {line.period}.")
            if interval and now < line.at + interval:
                raise RefusedError(self._programme.policy.interval_rule)
