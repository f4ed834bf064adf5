"""The invited trustee hears of approvals and revocations only through the provider."""

import pytest
from support import harness

from peerveil.authority.folder import Authority
from peerveil.authority.invitations import revoke
from peerveil.authority.publications import RegisterPublications, publish
from peerveil.errors import RefusedError, StateError, VerificationError
from peerveil.identity.revocation import Revocation, Revocations
from peerveil.programme.approval import Approval


def stretch(after, number, serial="abc"):
    return Revocations(
        after=after, entries=[Revocation(number=number, serial=serial, voids_submissions=True)]
    )


def test_it_learns_the_latest_programme_and_every_revocation(platform, monkeypatch):
    monkeypatch.setattr("peerveil.authority.publications._REVOCATIONS_PER_CALL", 2)
    members, first = platform.enrol(Retail=3), platform.programme
    for number in range(3):
        revoke(platform.authority, f"c000{number + 1}")
    known = platform.invited.trustee.publications
    for approved in (harness.programme(name="Second"), first):
        platform.approve(approved)
        platform.invited_trustee.step()
        assert known.programme(known.latest_digest()) == approved
    assert known.voided_serials(known.last_revocation()) == {
        each.credentials.holder.serial for each in members
    }


def test_the_provider_cannot_roll_the_programme_back(platform):
    known, older = platform.invited.trustee.publications, platform.programme
    first_approval = RegisterPublications(platform.authority).approval(older.digest)
    for approved in (harness.programme(name="Second"), older):
        platform.approve(approved)
        platform.invited_trustee.step()
    known.accept_approval(first_approval)
    assert known.latest_digest() == older.digest


def test_a_programme_or_revocation_that_the_provider_signed_is_refused(platform):
    known, sign = platform.invited.trustee.publications, platform.provider.credentials.sign
    made_up = harness.programme(name="Made up")
    with pytest.raises(VerificationError, match="not signed by the authority"):
        known.accept_approval(sign(Approval.of(made_up, platform.clock())))
    with pytest.raises(RefusedError, match="has not signed this programme"):
        known.programme(made_up.digest)
    with pytest.raises(VerificationError, match="not signed by the trustee"):
        known.accept_revocations(sign(stretch(0, 1)))


def test_the_provider_cannot_skip_or_withhold_a_revocation_unnoticed(platform):
    known, sign = platform.invited.trustee.publications, platform.authority.trustee.sign
    with pytest.raises(VerificationError, match="left out some"):
        known.accept_revocations(sign(stretch(5, 9)))
    for signed in map(sign, [stretch(0, 5, "a"), stretch(5, 9, "b"), stretch(0, 5, "a")]):
        known.accept_revocations(signed)
    assert (known.voided_serials(5), known.voided_serials(9)) == ({"a"}, {"a", "b"})
    with pytest.raises(StateError, match="not passed on all"):
        known.voided_serials(10)


def test_a_revoked_key_revokes_nothing(platform):
    known, key = platform.invited.trustee.publications, platform.authority.trustee
    known.accept_revocations(key.sign(stretch(0, 1, key.holder.serial)))
    with pytest.raises(VerificationError, match="revoked key"):
        known.accept_revocations(key.sign(stretch(1, 2)))


def test_a_restored_authority_gets_back_the_revocations_that_the_others_go_by(platform, tmp_path):
    members = platform.enrol(Retail=2)
    platform.authority.back_up(tmp_path / "authority.zip")
    revoke(platform.authority, "c0001")
    publish(platform.authority)
    Authority.restore(tmp_path / "authority.zip", tmp_path / "restored")
    restored = Authority(tmp_path / "restored", clock=platform.clock)
    revoke(restored, "c0002")
    publish(restored)
    platform.invited_trustee.step()
    for known in (RegisterPublications(restored), platform.invited.trustee.publications):
        assert known.voided_serials(known.last_revocation()) == {m.credentials.holder.serial for m in members}
