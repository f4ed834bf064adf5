"""What the provider does by the clock. Each step is safe when several processes take it at once."""

from datetime import timedelta

from sqlalchemy import Connection, delete, select

from peerveil.provider.closing import due_to_close
from peerveil.provider.hub import Hub
from peerveil.provider.jobs.upkeep import keep_up as keep_up_jobs
from peerveil.provider.periods import close_period, due_to_open, find_period, open_period
from peerveil.provider.rosters import form_rosters, ready
from peerveil.provider.runs import end_overdue_round, overdue_runs, start_run
from peerveil.provider.tables import nonces, periods, rosters, runs, signals
from peerveil.storage.database import Record
from peerveil.transport.operator_api import OpenPeriod
from peerveil.transport.signatures import MAX_SKEW

_SWEEP_EVERY = timedelta(minutes=1)


def keep_up(hub: Hub) -> None:
    """Each step looks first, and takes a writer's turn only if there is something to do."""
    keep_up_jobs(hub)
    _follow_calendar(hub)
    _drive_runs(hub)
    _sweep(hub)


def _follow_calendar(hub: Hub) -> None:
    with hub.database.read() as connection:
        if not (due_to_close(hub, connection) or due_to_open(hub, connection)):
            return
    with hub.database.write() as connection:
        if period := due_to_close(hub, connection):
            close_period(hub, connection, period, "calendar")
        if due_to_open(hub, connection):
            open_period(hub, connection, OpenPeriod(), "calendar")


def _drive_runs(hub: Hub) -> None:
    with hub.database.read() as connection:
        closed, overdue = _closed_under_members(hub, connection), overdue_runs(hub, connection)
    for period in closed:
        if not period.checked:
            with hub.database.write() as connection:
                if not (current := find_period(connection, period.name)).checked:
                    form_rosters(hub, connection, current)
        idle = select(rosters.c.id).where(
            rosters.c.period == period.name, ready(hub), rosters.c.id.not_in(select(runs.c.roster))
        )
        with hub.database.read() as connection:
            unstarted = connection.scalars(idle).all()
        for roster in unstarted:
            with hub.database.write() as connection:
                if connection.scalar(idle.where(rosters.c.id == roster)):
                    start_run(hub, connection, roster, hub.programme(connection, period.programme))
    for roster in overdue:
        with hub.database.write() as connection:
            end_overdue_round(hub, connection, roster)


def _closed_under_members(hub: Hub, connection: Connection) -> list[Record]:
    closed = connection.execute(
        select(periods.c.name, periods.c.programme, periods.c.checked).where(periods.c.state == "closed")
    )
    return [
        period for period in closed.all() if hub.programme(connection, period.programme).protocol == "members"
    ]


def _sweep(hub: Hub) -> None:
    # A request is accepted for MAX_SKEW either side of its time, so its nonce matters for twice that.
    stale = hub.clock() - 2 * MAX_SKEW - _SWEEP_EVERY
    for moment in (nonces.c.seen_at, signals.c.at):
        with hub.database.read() as connection:
            due = connection.scalar(select(moment).where(moment < stale - _SWEEP_EVERY).limit(1))
        if due:
            with hub.database.write() as connection:
                connection.execute(delete(moment.table).where(moment < stale))
