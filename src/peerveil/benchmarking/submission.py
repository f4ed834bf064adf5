"""A member's one message under the `trustee` protocol, and the checks that both computing parties make.

    trustee's share  = AES-256-CTR(seed)            sealed as the seed alone
    provider's share = record XOR trustee's share

Each share on its own is indistinguishable from random bytes.
"""

import secrets
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Annotated, Literal

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from pydantic import AwareDatetime, Field

from peerveil.errors import RefusedError, VerificationError
from peerveil.identity.certificates import Role
from peerveil.identity.credentials import ENCRYPTION_OVERHEAD, Credentials
from peerveil.identity.seals import SEAL_OVERHEAD, SealingKey, seal
from peerveil.identity.signed import Document, Signed, Trust
from peerveil.labels import context
from peerveil.programme.programme import Programme
from peerveil.programme.record import Answers, pack, record_size

_SEED_SIZE = 32
PublicKey = Annotated[bytes, Field(min_length=32, max_length=32)]
ComputingParty = Literal[Role.PROVIDER, Role.TRUSTEE]


class PeriodKeys(Document, kind="period opening"):
    """The trustee's word that a period runs under a programme, with the keys to seal to."""

    programme: str
    period: str
    opened_at: AwareDatetime
    provider_key: PublicKey
    trustee_key: PublicKey


class Upload(Document, kind="upload"):
    """What a member sends while a period is open, under either protocol."""

    programme: str
    period: str
    sequence: int = Field(ge=1, lt=2**31)
    """Rises with each correction, so that an earlier submission cannot be played back."""
    own_copy: bytes

    def check_belongs_to(self, programme: Programme, period: str) -> None:
        if (self.programme, self.period) != (programme.digest, period):
            raise RefusedError(
                f"The submission was made for another period or programme. Submit anew for {period}."
            )
        _check_size(self.own_copy, record_size(programme.kpis) + ENCRYPTION_OVERHEAD)


class Submission(Upload, kind="submission"):
    provider_share: bytes
    trustee_share: bytes


class Receipt(Document, kind="receipt"):
    period: str
    sequence: int
    submission: str
    """The digest of the signed submission."""
    received_at: AwareDatetime


def purpose(programme: str, period: str, pseudonym: str, recipient: Role) -> bytes:
    return context("submission seal", programme, period, pseudonym, recipient)


def encrypt_own_copy(member: Credentials, programme: Programme, period: str, record: bytes) -> bytes:
    return member.encrypt(record, purpose(programme.digest, period, member.holder.pseudonym, Role.MEMBER))


def make_submission(
    member: Credentials,
    programme: Programme,
    keys: PeriodKeys,
    answers: Answers,
    changed: Collection[str],
    sequence: int,
    random_bytes: Callable[[int], bytes] = secrets.token_bytes,
) -> Submission:
    def bound_to(recipient: Role) -> bytes:
        return purpose(programme.digest, keys.period, member.holder.pseudonym, recipient)

    record = pack(programme.kpis, answers, changed)
    seed = random_bytes(_SEED_SIZE)
    return Submission(
        programme=programme.digest,
        period=keys.period,
        sequence=sequence,
        provider_share=seal(_add_keystream(seed, record), keys.provider_key, bound_to(Role.PROVIDER)),
        trustee_share=seal(seed, keys.trustee_key, bound_to(Role.TRUSTEE)),
        own_copy=encrypt_own_copy(member, programme, keys.period, record),
    )


@dataclass(frozen=True)
class SubmissionValidator:
    """One computing party's view of one period's submissions."""

    role: ComputingParty
    trust: Trust
    programme: Programme
    keys: PeriodKeys
    key: SealingKey
    voided_serials: Collection[str] = ()

    def check(self, signed: Signed) -> tuple[Submission, bytes]:
        """The submission and this party's share, if

        1. a certified member signed it,
        2. with a certificate that was good when the period opened and has not been voided,
        3. for this programme and period,
        4. each part has the one possible size, and
        5. this party's seal opens.
        """
        submission = self.trust.verify(signed, Submission, Role.MEMBER)  # 1
        holder = self.trust.holder(signed.certificate)
        holder.check_unexpired(self.keys.opened_at)  # 2
        if holder.serial in self.voided_serials:
            raise RefusedError(
                "The key that signed the submission was revoked. Ask the authority to reissue."
            )
        submission.check_belongs_to(self.programme, self.keys.period)  # 3
        _check_size(submission.provider_share, record_size(self.programme.kpis) + SEAL_OVERHEAD)  # 4
        _check_size(submission.trustee_share, _SEED_SIZE + SEAL_OVERHEAD)
        return submission, self.share(submission, holder.pseudonym)  # 5

    def share(self, submission: Submission, pseudonym: str) -> bytes:
        bound = purpose(self.programme.digest, self.keys.period, pseudonym, self.role)
        if self.role is Role.PROVIDER:
            return self.key.unseal(submission.provider_share, bound)
        seed = self.key.unseal(submission.trustee_share, bound)
        return _add_keystream(seed, bytes(len(submission.provider_share) - SEAL_OVERHEAD))


def _check_size(part: bytes, size: int) -> None:
    if len(part) != size:
        raise VerificationError("The submission's size does not fit the programme. Submit again.")


def _add_keystream(seed: bytes, data: bytes) -> bytes:
    # A seed is used once, so the counter can start at zero.
    return Cipher(algorithms.AES(seed), modes.CTR(bytes(16))).encryptor().update(data)
