"""Periods under a panel of three. The keys of two-party periods are erased, and every admission stays."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("ledger_admissions", sa.Column("agreed_at", sa.DateTime()))
    op.execute("UPDATE ledger_periods SET locked_key = NULL")
    op.drop_column("ledger_periods", "last_revocation")
    op.add_column("ledger_admissions", sa.Column("further", sa.LargeBinary()))
    op.create_table(
        "ledger_lasting_keys",
        sa.Column("fingerprint", sa.String(), primary_key=True),
        sa.Column("locked", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "ledger_closings",
        sa.Column("period", sa.String(), primary_key=True),
        sa.Column("listing", sa.String(), nullable=False),
        sa.Column("plan", sa.String()),
        sa.Column("closing", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "ledger_masked_periods",
        sa.Column("name", sa.String(), primary_key=True),
        sa.Column("programme", sa.String(), primary_key=True),
    )
    op.create_table(
        "ledger_halts",
        sa.Column("period", sa.String(), primary_key=True),
        sa.Column("reason", sa.String(), nullable=False),
    )
