"""What happens to jobs by the clock. Safe when several processes do it at once."""

from datetime import timedelta

from sqlalchemy import Connection, update

from peerveil.provider.clustering.mediation import FAULT, is_mediating, start_mediation
from peerveil.provider.clustering.schema import jobs
from peerveil.provider.clustering.service import JOBS, JobRecord, awaited_in, end, erase
from peerveil.provider.provider import Provider
from peerveil.states import JobState
from peerveil.storage.records import fetch_all, fetch_first

LEASE = timedelta(seconds=20)
"""A step whose process has not been heard from for this long is taken by another."""
MOST_ATTEMPTS = 3
"""A step that takes its process down, for want of memory say, must not do so for ever."""


def run_due(provider: Provider) -> None:
    with provider.database.read() as connection:
        soon = fetch_all(connection, JobRecord, JOBS.where(jobs.c.deadline <= provider.clock() + LEASE / 2))
    for job in soon:
        if job.state == JobState.MEDIATING and is_mediating(job.id, job.round):
            with provider.database.write() as connection:
                _lease(provider, connection, job, job.attempts)
        elif job.deadline and job.deadline <= provider.clock():
            _attend(provider, job.id)


def _attend(provider: Provider, overdue: str) -> None:
    with provider.database.write() as connection:
        job = fetch_first(
            connection, JobRecord, JOBS.where(jobs.c.id == overdue, jobs.c.deadline <= provider.clock())
        )
        if job is None:
            return
        if job.state != JobState.MEDIATING or job.attempts >= MOST_ATTEMPTS:
            _expire(provider, connection, job)
            return
        _lease(provider, connection, job, job.attempts + 1)
    start_mediation(provider, job)


def _lease(provider: Provider, connection: Connection, job: JobRecord, attempts: int) -> None:
    connection.execute(
        update(jobs)
        .where(jobs.c.id == job.id, jobs.c.round == job.round, jobs.c.state == JobState.MEDIATING)
        .values(deadline=provider.clock() + LEASE, attempts=attempts)
    )


def _expire(provider: Provider, connection: Connection, job: JobRecord) -> None:
    if job.state == JobState.FINISHED:  # the parties have had a round's time to fetch the last replies
        connection.execute(update(jobs).where(jobs.c.id == job.id).values(deadline=None))
        erase(provider, connection, job.id)
        return
    absent = ", ".join(map(repr, connection.scalars(awaited_in(job.id))))
    notes = {
        JobState.JOINING: f"{absent} did not join by the deadline, so the job ends.",
        JobState.RUNNING: f"{absent} dropped out in round {job.round}, so the job ends.",
        JobState.MEDIATING: FAULT,
    }
    end(provider, connection, job, JobState.FAILED, notes[job.state])
