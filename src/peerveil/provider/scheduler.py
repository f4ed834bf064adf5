"""What the provider does by the clock. Each step is safe when several processes take it at once."""

from datetime import timedelta

from sqlalchemy import Connection, delete, select

from peerveil.provider.aggregation.runs import end_overdue_round, overdue_runs, start_run
from peerveil.provider.clustering.scheduler import run_due as keep_up_jobs
from peerveil.provider.provider import Provider
from peerveil.provider.schema import nonces, periods, rosters, runs, signals
from peerveil.provider.store.closing import due_to_close
from peerveil.provider.store.periods import close_period, due_to_open, find_period, open_period
from peerveil.provider.store.rosters import form_rosters, ready
from peerveil.storage.database import Record
from peerveil.transport.operator_api import OpenPeriod
from peerveil.transport.signatures import MAX_SKEW

_SWEEP_EVERY = timedelta(minutes=1)


def run_due(provider: Provider) -> None:
    """Each step looks first, and takes a writer's turn only if there is something to do."""
    keep_up_jobs(provider)
    _follow_calendar(provider)
    _drive_runs(provider)
    _sweep(provider)


def _follow_calendar(provider: Provider) -> None:
    with provider.database.read() as connection:
        if not (due_to_close(provider, connection) or due_to_open(provider, connection)):
            return
    with provider.database.write() as connection:
        if period := due_to_close(provider, connection):
            close_period(provider, connection, period, "calendar")
        if due_to_open(provider, connection):
            open_period(provider, connection, OpenPeriod(), "calendar")


def _drive_runs(provider: Provider) -> None:
    with provider.database.read() as connection:
        closed, overdue = _closed_under_members(provider, connection), overdue_runs(provider, connection)
    for period in closed:
        if not period.checked:
            with provider.database.write() as connection:
                if not (current := find_period(connection, period.name)).checked:
                    form_rosters(provider, connection, current)
        idle = select(rosters.c.id).where(
            rosters.c.period == period.name, ready(provider), rosters.c.id.not_in(select(runs.c.roster))
        )
        with provider.database.read() as connection:
            unstarted = connection.scalars(idle).all()
        for roster in unstarted:
            with provider.database.write() as connection:
                if connection.scalar(idle.where(rosters.c.id == roster)):
                    start_run(provider, connection, roster, provider.programme(connection, period.programme))
    for roster in overdue:
        with provider.database.write() as connection:
            end_overdue_round(provider, connection, roster)


def _closed_under_members(provider: Provider, connection: Connection) -> list[Record]:
    closed = connection.execute(
        select(periods.c.name, periods.c.programme, periods.c.checked).where(periods.c.state == "closed")
    )
    return [
        period
        for period in closed.all()
        if provider.programme(connection, period.programme).protocol == "members"
    ]


def _sweep(provider: Provider) -> None:
    # A request is accepted for MAX_SKEW either side of its time, so its nonce matters for twice that.
    stale = provider.clock() - 2 * MAX_SKEW - _SWEEP_EVERY
    for moment in (nonces.c.seen_at, signals.c.at):
        with provider.database.read() as connection:
            due = connection.scalar(select(moment).where(moment < stale - _SWEEP_EVERY).limit(1))
        if due:
            with provider.database.write() as connection:
                connection.execute(delete(moment.table).where(moment < stale))
