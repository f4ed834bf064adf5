"""A member's part in runs, kept on disk so that it survives being killed at any point."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from peerveil.benchmarking.members.messages import Offer, Reply, Round, Task
from peerveil.benchmarking.members.participant import Participant, Progress, Unmasked
from peerveil.benchmarking.submission import encrypt_own_copy
from peerveil.clock import Clock
from peerveil.errors import RefusedError, StateError
from peerveil.files import write_private
from peerveil.identity.credentials import Credentials
from peerveil.labels import context
from peerveil.member.draft import Draft
from peerveil.model import Model, not_newer
from peerveil.programme.calendar import Period
from peerveil.programme.programme import Programme
from peerveil.programme.record import pack


class _Ledger(Model):
    format: Annotated[Literal[1], not_newer("The agent's ledger")] = 1
    lines: tuple[Unmasked, ...] = ()


class Runs:
    def __init__(
        self, folder: Path, member: Credentials, programme_of: Callable[[str], Programme], clock: Clock
    ) -> None:
        self._member, self._programme_of, self._clock = member, programme_of, clock
        self._folder, self._ledger = folder / "runs", folder / "unmasked.json"
        self._under_way: dict[str, Participant] = {}

    def offer(self, draft: Draft, sequence: int) -> Offer:
        """Each offer keeps its own keys: if a correction is lost, the run goes on with the one before."""
        self._refuse_second_run(draft.period)
        programme = draft.programme
        participant = Participant.begin(self._member, programme, draft.period, draft.answers, draft.changed)
        own_copy = encrypt_own_copy(
            self._member, programme, draft.period, pack(programme.kpis, draft.answers, draft.changed)
        )
        offer = Offer(
            programme=programme.digest,
            period=draft.period,
            sequence=sequence,
            own_copy=own_copy,
            advertisement=participant.advertisement(),
        )
        # Ed25519 is deterministic, so this is the digest of what will be sent.
        self._store(self._path(draft.period, self._member.sign(offer).digest), participant.progress)
        return offer

    def answer(self, task: Task, offer: str) -> Reply:
        """`offer` is the digest of the one that the provider holds. One caller at a time."""
        period, now = Period.parse(task.period).name, self._clock()
        # Out of the cache until it is on disk, so that memory is never ahead of the disk.
        participant = self._under_way.pop(period, None) or self._load(period)
        if participant is None or participant.progress.offer != offer:
            self._refuse_second_run(period)
            participant = self._load(period, offer)
            if participant is None:
                raise StateError(
                    f"The keys of the offer for {period} are not in {self._folder}. "
                    "Run the agent where it was made."
                )
        elif participant.progress.is_past(task):
            self._refuse_second_run(period)
        body = participant.answer(task, self._lines(), now)
        self._store(self._path(period), participant.progress)
        self._path(period, offer).unlink(missing_ok=True)  # its keys are for this run alone
        if task.round is Round.UNMASK:
            self._enter(period, now)
        self._under_way[period] = participant
        return Reply(attempt=task.attempt, round=task.round, body=body)

    def forget(self, period: str) -> None:
        """Erases a settled period's keys. The ledger stays."""
        period = Period.parse(period).name
        self._enter_if_masked(period)
        self._under_way.pop(period, None)
        for path in self._folder.glob(f"{period}.*"):
            path.unlink()

    def _refuse_second_run(self, period: str) -> None:
        """For a provider that is behind this member, as it is after the restore of a backup."""
        self._enter_if_masked(period)
        if any(line.period == period for line in self._lines()):
            raise RefusedError(
                f"Your answers for {period} have already entered a run, and must not enter a second. "
                "Take part again in the next period."
            )

    def _enter_if_masked(self, period: str) -> None:
        # Unmasking ends once two thirds have helped, so the others are counted without having been asked.
        if (participant := self._load(period)) and participant.progress.masked_at:
            self._enter(period, participant.progress.masked_at)

    def _enter(self, period: str, at: datetime) -> None:
        lines = self._lines()
        if all(line.period != period for line in lines):
            write_private(self._ledger, _Ledger(lines=(*lines, Unmasked(period=period, at=at))).to_json())

    def _lines(self) -> tuple[Unmasked, ...]:
        return _Ledger.from_json(self._ledger.read_bytes()).lines if self._ledger.exists() else ()

    def _load(self, period: str, offer: str | None = None) -> Participant | None:
        """The run under way, or with `offer` one that begins with that."""
        if not (path := self._path(period, offer)).exists():
            return None
        progress = Progress.from_json(
            self._member.decrypt(path.read_bytes(), context("run progress", period))
        )
        progress = progress.model_copy(update={"offer": offer or progress.offer})
        return Participant(self._member, self._programme_of(progress.programme), progress)

    def _path(self, period: str, offer: str | None = None) -> Path:
        return self._folder / (f"{period}.run" if offer is None else f"{period}.{offer}.offer")

    def _store(self, path: Path, progress: Progress) -> None:
        write_private(
            path, self._member.encrypt(progress.to_json(), context("run progress", progress.period))
        )
