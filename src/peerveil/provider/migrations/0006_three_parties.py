"""Periods under a panel of three.

Submissions that were split between two parties cannot be computed by three. Unless they have been released,
their shares are erased, their members' own copies stay, and their period is open again.
"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_UNFINISHED = "(SELECT name FROM periods WHERE state <> 'released' AND opening IS NOT NULL)"
_UNRELEASED = f"(SELECT id FROM rosters WHERE state <> 'released' AND period IN {_UNFINISHED})"


def upgrade() -> None:
    its_digests = f"(SELECT digest FROM submissions WHERE period IN {_UNFINISHED})"
    op.execute(f"DELETE FROM sealed_shares WHERE digest IN {its_digests}")
    op.execute(f"UPDATE submissions SET roster = NULL WHERE roster IN {_UNRELEASED}")
    op.execute(
        sa.text(
            "UPDATE submissions SET left_out = :reason "
            f"WHERE period IN {_UNFINISHED} AND roster IS NULL AND left_out IS NULL"
        ).bindparams(reason='{"code":"send_again","values":[],"by":""}')
    )
    op.execute(f"DELETE FROM roster_groups WHERE roster IN {_UNRELEASED}")
    op.execute(f"DELETE FROM rosters WHERE id IN {_UNRELEASED}")
    op.execute(f"UPDATE periods SET state = 'open', checked = false WHERE name IN {_UNFINISHED}")

    op.drop_column("periods", "opening")
    op.add_column("periods", sa.Column("signed_keys", sa.LargeBinary()))
    op.add_column("submissions", sa.Column("signed_group", sa.Integer()))
    op.add_column("submissions", sa.Column("signed_label", sa.String()))
    op.add_column("submissions", sa.Column("signed_cuts", sa.JSON()))
    op.add_column("rosters", sa.Column("cut", sa.String()))
    op.add_column("rosters", sa.Column("cut_key", sa.String()))
    op.create_index("ix_rosters_cut_key", "rosters", ["cut_key"])
    op.add_column("rosters", sa.Column("digest", sa.String()))
    op.create_index("ix_rosters_digest", "rosters", ["digest"])
    op.add_column("rosters", sa.Column("admitted_at", sa.DateTime()))
    op.add_column("rosters", sa.Column("submissions", sa.LargeBinary()))
    for table, column in (
        ("trustee_keys", sa.Column("key", sa.LargeBinary(), nullable=False)),
        ("halts", sa.Column("reason", sa.String(), nullable=False)),
    ):
        op.create_table(
            table,
            sa.Column("period", sa.String(), sa.ForeignKey("periods.name"), primary_key=True),
            sa.Column("seat", sa.Integer(), primary_key=True, autoincrement=False),
            column,
        )
    op.create_table(
        "lasting_keys",
        sa.Column("fingerprint", sa.String(), primary_key=True),
        sa.Column("locked", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "closings",
        sa.Column("period", sa.String(), sa.ForeignKey("periods.name"), primary_key=True),
        sa.Column("listing", sa.String(), nullable=False),
        sa.Column("reported", sa.JSON(), nullable=False),
        sa.Column("plan", sa.String()),
        sa.Column("closing", sa.LargeBinary(), nullable=False),
    )
