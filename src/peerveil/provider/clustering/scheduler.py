"""What happens to jobs by the clock. Safe when several processes do it at once."""

from datetime import timedelta

from sqlalchemy import Connection, select, update

from peerveil.provider.clustering.mediation import FAULT, is_mediating, start_mediation
from peerveil.provider.clustering.schema import jobs
from peerveil.provider.clustering.service import awaited_in, end, erase
from peerveil.provider.provider import Provider
from peerveil.storage.database import Record

LEASE = timedelta(seconds=20)
"""A step whose process has not been heard from for this long is taken by another."""
MOST_ATTEMPTS = 3
"""A step that takes its process down, for want of memory say, must not do so for ever."""
_JOBS = select(jobs.c.id, jobs.c.state, jobs.c.round, jobs.c.attempts, jobs.c.deadline)


def run_due(provider: Provider) -> None:
    with provider.database.read() as connection:
        soon = connection.execute(_JOBS.where(jobs.c.deadline <= provider.clock() + LEASE / 2)).all()
    for job in soon:
        if job.state == "mediating" and is_mediating(job.id, job.round):
            with provider.database.write() as connection:
                _lease(provider, connection, job, job.attempts)
        elif job.deadline <= provider.clock():
            _attend(provider, job.id)


def _attend(provider: Provider, overdue: str) -> None:
    with provider.database.write() as connection:
        job = connection.execute(
            _JOBS.where(jobs.c.id == overdue, jobs.c.deadline <= provider.clock())
        ).first()
        if job is None:
            return
        if job.state != "mediating" or job.attempts >= MOST_ATTEMPTS:
            _expire(provider, connection, job)
            return
        _lease(provider, connection, job, job.attempts + 1)
    start_mediation(provider, job.id, job.round)


def _lease(provider: Provider, connection: Connection, job: Record, attempts: int) -> None:
    connection.execute(
        update(jobs)
        .where(jobs.c.id == job.id, jobs.c.round == job.round, jobs.c.state == "mediating")
        .values(deadline=provider.clock() + LEASE, attempts=attempts)
    )


def _expire(provider: Provider, connection: Connection, job: Record) -> None:
    if job.state == "finished":  # the parties have had a round's time to fetch the last replies
        connection.execute(update(jobs).where(jobs.c.id == job.id).values(deadline=None))
        erase(provider, connection, job.id)
        return
    absent = ", ".join(map(repr, connection.scalars(awaited_in(job.id))))
    notes = {
        "joining": f"{absent} did not join by the deadline, so the job ends.",
        "running": f"{absent} dropped out in round {job.round}, so the job ends.",
        "mediating": FAULT,
    }
    end(provider, connection, job.id, "failed", notes[job.state])
