"""A roster is bound to the lasting keys that it was first computed with."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("ledger_admissions", sa.Column("lasting_keys", sa.String()))
