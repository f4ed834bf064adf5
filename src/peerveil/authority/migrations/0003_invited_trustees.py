"""The organisations that were invited as trustee."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "invited_trustees",
        sa.Column("pseudonym", sa.String(), sa.ForeignKey("companies.pseudonym"), primary_key=True),
        sa.Column("invited_at", sa.DateTime(), nullable=False),
    )
