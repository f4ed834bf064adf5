"""Panels, and the trustee's own copy of the authority's publications."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "ledger_panels",
        sa.Column("digest", sa.String(), primary_key=True),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("signed_at", sa.DateTime(), nullable=False),
        sa.Column("panel", sa.LargeBinary()),
    )
    op.create_table(
        "ledger_approvals",
        sa.Column("digest", sa.String(), primary_key=True),
        sa.Column("approved_at", sa.DateTime(), nullable=False),
        sa.Column("approval", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "ledger_revocations",
        sa.Column("number", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("serial", sa.String(), nullable=False),
        sa.Column("voids_submissions", sa.Boolean(), nullable=False),
    )
