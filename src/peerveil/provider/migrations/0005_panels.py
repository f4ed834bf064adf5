"""Trustees, panels, and revocations with their signature."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "trustees",
        sa.Column("certificate", sa.LargeBinary(), primary_key=True),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("registered_at", sa.DateTime(), nullable=False),
        sa.Column("confirmed", sa.Boolean(), nullable=False),
        sa.Column("seen_at", sa.DateTime()),
        sa.Column("signed", sa.LargeBinary()),
        sa.Column("objection", sa.String()),
    )
    op.create_table(
        "panels",
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("digest", sa.String(), nullable=False, unique=True),
        sa.Column("panel", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "revocation_lists",
        sa.Column("last", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("signed", sa.LargeBinary(), nullable=False),
    )
    op.drop_column("platform", "trustee_seen")
