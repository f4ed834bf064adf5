"""Whether a release counted the member's latest submission, checked against the member's own receipts."""

from peerveil.benchmarking.release import Release, roster_digest
from peerveil.errors import VerificationError
from peerveil.member.history import PastSubmission
from peerveil.member.receipts import Trail
from peerveil.reports.report import Inclusion
from peerveil.transport.member_api import PublishedRelease


def check_inclusion(
    release: Release, published: PublishedRelease, trail: Trail, past: PastSubmission | None
) -> Inclusion:
    """For a release of the member's own group.

    1. Answers that were sealed to a panel are in no release that the panel has not signed.
    2. The roster that all three signed is the hash of the digests that came with it.
    3. The latest receipt's submission or a later attempt is among those, or else an earlier one, or none.
    """
    kept = trail.receipted
    if release.panel is None:
        if not (kept and kept.panel):
            return Inclusion.UNCHECKED
        if published.counted or release.programme != kept.programme:  # 1
            raise VerificationError(
                f"Your answers for {release.period} were sealed to three organisations, and the release "
                "bears one signature, so it is not used. Tell the operator and the authority."
            )
        return Inclusion.MISSING
    if roster_digest(release.programme, release.period, published.submissions) != release.roster:  # 2
        raise VerificationError(
            "The provider sent another roster than the release names, so it is not used. Tell the authority."
        )
    replaced = past is not None and past.attempt is None and past.answers is not None
    for attempt in trail.attempts:  # 3
        if attempt.submission in published.submissions:
            is_latest = attempt in (kept, *trail.unconfirmed) and not replaced
            return Inclusion.VERIFIED if is_latest else Inclusion.SUPERSEDED
    return Inclusion.UNCHECKED if replaced or kept is None else Inclusion.MISSING
