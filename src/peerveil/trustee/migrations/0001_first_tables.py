"""The ledger's first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "ledger_periods",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("opening", sa.LargeBinary(), nullable=False),
        sa.Column("locked_key", sa.LargeBinary(), nullable=True),
        sa.Column("last_revocation", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "ledger_admissions",
        sa.Column("roster", sa.String(), nullable=False),
        sa.Column("period", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("release", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(["period"], ["ledger_periods.name"]),
        sa.PrimaryKeyConstraint("roster"),
    )
    op.create_index("ix_ledger_admissions_period", "ledger_admissions", ["period"])
    op.create_table(
        "ledger_entries",
        sa.Column("pseudonym", sa.String(), nullable=False),
        sa.Column("period", sa.String(), nullable=False),
        sa.Column("period_start", sa.Date(), nullable=False),
        sa.Column("period_end", sa.Date(), nullable=False),
        sa.Column("roster", sa.String(), nullable=False),
        sa.Column("submission", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["roster"], ["ledger_admissions.roster"]),
        sa.PrimaryKeyConstraint("pseudonym", "period"),
    )
    op.create_index("ix_ledger_entries_roster", "ledger_entries", ["roster"])
