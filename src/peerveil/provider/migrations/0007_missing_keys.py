"""A party that lacks a period's key waits, and a roster is bound to its lasting keys."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "missing_keys",
        sa.Column("period", sa.String(), sa.ForeignKey("periods.name"), primary_key=True),
        sa.Column("seat", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("missed_at", sa.DateTime(), nullable=False),
        sa.Column("held_at", sa.DateTime()),
        sa.Column("two_copies", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "withdrawn_lists",
        sa.Column("listing", sa.String(), primary_key=True),
        sa.Column("period", sa.String(), sa.ForeignKey("periods.name"), nullable=False),
    )
    op.add_column("closings", sa.Column("admitted", sa.Boolean()))
    op.add_column("rosters", sa.Column("lasting_keys", sa.String()))
