"""The authority's register."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    LargeBinary,
    MetaData,
    String,
    Table,
)

from peerveil.storage.columns import Moment, SignedDocument, required

metadata = MetaData()

companies = Table(
    "companies",
    metadata,
    Column("pseudonym", String, primary_key=True),
    Column("id", String, unique=True),  # none for the provider and the invited trustees
    required("name", String),
    required("contact", String),
    required("revoked", Boolean, default=False),
)
invitations = Table(
    "invitations",
    metadata,
    Column("secret_hash", LargeBinary, primary_key=True),
    required("pseudonym", ForeignKey("companies.pseudonym"), index=True),
    required("expires", Moment),
    Column("certificate", LargeBinary),  # set once it is used
)
invited_trustees = Table(
    "invited_trustees",
    metadata,
    Column("pseudonym", ForeignKey("companies.pseudonym"), primary_key=True),
    required("invited_at", Moment),
)
revocations = Table(
    "authority_revocations",
    metadata,
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    required("serial", String, index=True),
    required("voids_submissions", Boolean),
)
approvals = Table(
    "approvals",
    metadata,
    Column("digest", String, primary_key=True),
    required("approved_at", Moment),
    required("approval", SignedDocument),
    Column("periods", JSON(none_as_null=True)),  # those opened under it; recorded once it is replaced
)
