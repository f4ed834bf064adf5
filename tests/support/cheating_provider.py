"""What a provider can do to its own records under the `members` protocol, where it alone signs releases."""

from sqlalchemy import delete, insert, select, update

from peerveil.benchmarking.release import Release
from peerveil.provider.schema import periods, roster_groups, rosters


def forge_release(platform, period, like="2025-Q1"):
    """Records and signs an earlier period's release once more, for another period."""
    with platform.provider.database.write() as connection:
        opened = connection.execute(select(periods).filter_by(name=like)).mappings().one()
        if not connection.scalar(select(periods.c.name).filter_by(name=period)):
            connection.execute(insert(periods).values({**opened, "name": period}))
        roster = dict(connection.execute(select(rosters).filter_by(period=like)).mappings().one())
        release = Release.from_json(roster["release"].body).model_copy(update={"period": period})
        del roster["id"]
        roster |= {"period": period, "release": platform.provider.credentials.sign(release)}
        forged = connection.scalar(insert(rosters).values(roster).returning(rosters.c.id))
        connection.execute(delete(roster_groups).filter_by(period=period))
        for group in release.groups:
            connection.execute(insert(roster_groups).values(group_id=group.id, period=period, roster=forged))


def sign_again(platform, period, **changes):
    with platform.provider.database.write() as connection:
        signed = connection.scalar(select(rosters.c.release).filter_by(period=period))
        changed = platform.provider.credentials.sign(
            Release.from_json(signed.body).model_copy(update=changes)
        )
        connection.execute(update(rosters).filter_by(period=period).values(release=changed))
