"""What happens to jobs by the clock. Safe when several processes do it at once."""

from sqlalchemy import ColumnElement, Connection, select, update

from peerveil.provider.clustering.mediation import start_mediation
from peerveil.provider.clustering.schema import jobs
from peerveil.provider.clustering.service import JOBS, JobRecord, awaited_in, end, erase
from peerveil.provider.provider import Provider
from peerveil.provider.store.leases import Lease, unleased
from peerveil.reasons import Cause, Reason
from peerveil.states import JobState
from peerveil.storage.records import fetch_first

MOST_ATTEMPTS = 3
"""A step that takes its process down, for want of memory say, must not do so for ever."""


def run_due(provider: Provider) -> None:
    with provider.database.read() as connection:
        due = connection.scalars(select(jobs.c.id).where(_due(provider))).all()
    for job in due:
        _attend(provider, jobs.c.id == job)


def _due(provider: Provider) -> ColumnElement[bool]:
    return (jobs.c.deadline <= provider.clock()) & unleased(provider, jobs)


def _attend(provider: Provider, this: ColumnElement[bool]) -> None:
    with provider.database.write() as connection:
        job = fetch_first(connection, JobRecord, JOBS.where(this, _due(provider)))
        if job is None:
            return
        if job.state != JobState.MEDIATING or job.attempts >= MOST_ATTEMPTS:
            _expire(provider, connection, job)
            return
        lease = Lease(provider, jobs)
        lease.take(connection, this)
    start_mediation(provider, job, lease)


def _expire(provider: Provider, connection: Connection, job: JobRecord) -> None:
    if job.state == JobState.FINISHED:  # the parties have had a round's time to fetch the last replies
        connection.execute(update(jobs).where(jobs.c.id == job.id).values(deadline=None))
        erase(provider, connection, job.id)
        return
    absent = ", ".join(map(repr, connection.scalars(awaited_in(job.id))))
    reasons = {
        JobState.JOINING: Reason.of(Cause.NOT_JOINED, absent),
        JobState.RUNNING: Reason.of(Cause.DROPPED_OUT, absent, job.round),
        JobState.MEDIATING: Reason.of(Cause.MEDIATOR_FAULT),
    }
    end(provider, connection, job, JobState.FAILED, reasons[job.state])
