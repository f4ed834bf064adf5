"""Helpers for tests in which every role is a process of its own."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from peerveil.authority.invitations import invite
from peerveil.member.member import Member
from peerveil.spreadsheets.member_list import Company

PEERVEIL = [sys.executable, "-m", "peerveil"]


def enrol(platform, **sectors):
    listed = [sector for sector, count in sectors.items() for _ in range(count)]
    companies = [
        Company(f"c{n:04}", f"Company {n:04}", "", {"Sector": sector}) for n, sector in enumerate(listed)
    ]
    platform.operator.import_members(companies)
    return [
        Member.join(to.link, platform.folder / "members" / to.id)
        for to in invite(platform.authority, companies)
    ]


def open_period(platform, period="2025-Q1"):
    platform.operator.open(period)
    platform.await_period(period, lambda status: not status.notes)


def kill(process):
    process.kill()
    process.wait()


def tls_files(folder, host):
    """A self-signed certificate for `host`, and its key."""
    key, name, now = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string(f"CN={host}"),
        datetime.now(UTC),
    )
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1)
    )
    certificate = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), False).sign(
        key, hashes.SHA256()
    )
    pem = serialization.Encoding.PEM
    (folder / "chain.pem").write_bytes(certificate.public_bytes(pem))
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return folder / "chain.pem", folder / "key.pem"


def start_agent(member, *options):
    inbox = member.folder / "inbox"
    with (member.folder / "agent.log").open("ab") as log:
        return subprocess.Popen(
            [*PEERVEIL, "member", "agent", inbox, "--folder", member.folder, *options], stderr=log
        )


def put_answers(member, period, answers):
    (member.folder / "inbox").mkdir(exist_ok=True)
    path = member.folder / "inbox" / f"{period}.csv"
    path.write_text("KPI,Answer\n" + "".join(f"{name},{value}\n" for name, value in answers.items()))
    return path
