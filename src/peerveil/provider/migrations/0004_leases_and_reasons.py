"""Rosters and jobs get the same lease, and stored sentences become codes."""

import json
import re

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_CODES = {
    r"The trustee has lost the key that it was sealed to\. Submit again\.": "send_again",
    r"The key that signed the submission was revoked\..*": "revoked",
    r"The operator removed the member\.": "removed",
    r"The seal does not open: .*": "bad_seal",
    r"The member has already entered a release .*": "already_entered",
    r"Fewer than (\d+) members were left to form a roster\.": "too_few",
    r"The agent missed a round of the run\.": "missed_round",
    r"Too few agents finished round (\d+) of attempt (\d+)\.": "too_few_agents",
    r"The policy wants (\d+) days between two releases that a member enters\.": "interval",
    r"An earlier period's run, .*": "earlier_run",
    r"(.*) did not join by the deadline, so the job ends\.": "not_joined",
    r"(.*) dropped out in round (\d+), so the job ends\.": "dropped_out",
    r"The operator cancelled the job\.": "cancelled",
    r"The mediator failed, .*": "mediator_fault",
    r"(.*)": "error",
}


def upgrade() -> None:
    op.add_column("rosters", sa.Column("leased_until", sa.DateTime()))
    op.add_column("rosters", sa.Column("attempts", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("jobs", sa.Column("lease", sa.String()))
    op.add_column("jobs", sa.Column("leased_until", sa.DateTime()))
    op.execute("UPDATE rosters SET lease = NULL, not_before = NULL WHERE lease IS NOT NULL")
    connection = op.get_bind()
    for table, name in (("submissions", "left_out"), ("rosters", "note"), ("jobs", "note")):
        column = sa.table(table, sa.column(name, sa.String())).c[name]
        for sentence in connection.scalars(sa.select(column).where(column.is_not(None)).distinct()).all():
            connection.execute(
                column.table.update().where(column == sentence).values({name: _coded(sentence)})
            )


def _coded(sentence: str) -> str:
    matches = ((code, re.fullmatch(pattern, sentence, re.DOTALL)) for pattern, code in _CODES.items())
    reason = next({"code": code, "values": match.groups(), "by": ""} for code, match in matches if match)
    return json.dumps(reason, separators=(",", ":"), ensure_ascii=False)
