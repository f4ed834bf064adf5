"""Who may sign in to the console, who has, and who has tried."""

from sqlalchemy import Column, ForeignKey, Integer, MetaData, String, Table

from peerveil.storage.columns import Moment, required

metadata = MetaData()

accounts = Table(
    "console_accounts",
    metadata,
    Column("name", String, primary_key=True),
    required("password_hash", String),
)
sessions = Table(
    "console_sessions",
    metadata,
    Column("token_hash", String, primary_key=True),
    required("account", ForeignKey("console_accounts.name")),
    required("expires_at", Moment),
    Column("notice", String),  # for the next page, after a redirect
    Column("tone", String),
)
attempts = Table(
    "console_attempts",
    metadata,
    Column("id", Integer, primary_key=True),
    required("source", String, index=True),
    required("at", Moment, index=True),
)
