"""Jobs in the provider's database. A message is kept only until it has been answered."""

from sqlalchemy import Boolean, Column, ForeignKey, Integer, LargeBinary, String, Table

from peerveil.provider.schema import lease_columns, metadata
from peerveil.states import JobState
from peerveil.storage.columns import Moment, ReasonCode, StrEnumValue, required

jobs = Table(
    "jobs",
    metadata,
    Column("id", String, primary_key=True),
    required("created_at", Moment),
    required("state", StrEnumValue(JobState)),
    required("round", Integer),
    *lease_columns(),  # on the mediator's step in this round
    required("largest_message", Integer),
    Column("deadline", Moment, index=True),  # of the round, or of fetching the last replies
    Column("note", ReasonCode),
    required("spec", LargeBinary),
    Column("mediator", LargeBinary),  # its state between two rounds
)
parties = Table(
    "job_parties",
    metadata,
    Column("job", ForeignKey("jobs.id"), primary_key=True),
    Column("member", ForeignKey("members.id"), primary_key=True, index=True),
    required("awaited", Boolean),
    Column("reply", LargeBinary),
    Column("message", LargeBinary),  # last, so that SQLite reads the rest without passing it
)
