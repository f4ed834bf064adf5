"""Turning an invitation into credentials, for a member, the provider or an invited trustee."""

from pathlib import Path

from filelock import FileLock

from peerveil.errors import RefusedError, StateError, VerificationError
from peerveil.files import create_private, write_private
from peerveil.identity.certificates import Role, fingerprint
from peerveil.identity.credentials import Credentials, new_key, public_key
from peerveil.identity.invitation import Enrolled, Enrolment, Invitation
from peerveil.transport.addresses import origin
from peerveil.transport.client import Client


def enrol(link: str, role: Role, path: Path) -> Credentials:
    """Writes the credentials to `path`. Interrupted at any point, it can be run again with the same link."""
    invitation = Invitation.from_link(link)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Of two at once, the second must see the first one's key, to keep it.
    lock = path.with_name("join.lock")
    try:
        with FileLock(lock, mode=0o600):
            return _enrol(invitation, role, path)
    except RefusedError:
        if list(path.parent.iterdir()) == [lock]:  # so that the folder is still new
            lock.unlink(missing_ok=True)
        raise


def _enrol(invitation: Invitation, role: Role, path: Path) -> Credentials:
    provider, authority = origin(invitation.provider), Client(invitation.authority)
    former = Credentials.load(path, "") if path.exists() else None
    if former and fingerprint(former.root) != invitation.root_fingerprint:
        raise StateError(f"{path.parent} belongs to another platform. Choose a new folder with --folder.")

    # The authority answers a used invitation again for the key that used it, so that key is stored first.
    name = invitation.name
    pending = path.with_name(f"pending-{name}.key")
    if former and former.invitation == name:
        pending.unlink(missing_ok=True)
        return former
    if not pending.exists():
        create_private(pending, new_key())
    key = pending.read_bytes()
    request = Enrolment.create(invitation, key, role, former.holder.pseudonym if former else None)
    try:
        enrolled = authority.send("POST", "/v1/certificates", request, Enrolled)
    except RefusedError:
        pending.unlink()
        raise
    if fingerprint(enrolled.root) != invitation.root_fingerprint:
        raise VerificationError(
            "The server is not the authority that wrote the invitation. Tell the authority."
        )

    credentials = Credentials(
        provider=provider,
        authority=authority.url,
        invitation=name,
        key=key,
        former_keys=(former.key, *former.former_keys) if former else (),
        **dict(enrolled),
    )
    if credentials.holder.key.public_bytes_raw() != public_key(key):
        raise VerificationError("The authority certified another key than ours. Tell the authority.")
    if former:
        write_private(path, credentials.to_json())  # the former key is among the new credentials
    else:
        credentials.save_new(path)
    pending.unlink()
    return credentials
