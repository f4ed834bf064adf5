"""Whether a release counted the member's latest submission, checked against the member's own receipts."""

from peerveil.benchmarking.release import Release, roster_digest
from peerveil.errors import VerificationError
from peerveil.member.history import KeptReceipt, PastSubmission
from peerveil.reports.report import Inclusion
from peerveil.transport.member_api import PublishedRelease


def check_inclusion(
    release: Release, published: PublishedRelease, kept: KeptReceipt | None, past: PastSubmission | None
) -> Inclusion:
    """For a release of the member's own group.

    1. Answers that were sealed to a panel are in no release that the panel has not signed.
    2. The roster that all three signed is the hash of the digests that came with it.
    3. The latest receipt's submission is among those, or else an earlier one's, or none.
    """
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
    if kept is None:
        return Inclusion.UNCHECKED
    replaced = past is not None and past.elsewhere and past.answers is not None
    if kept.content.submission in published.submissions:  # 3
        return Inclusion.SUPERSEDED if replaced else Inclusion.VERIFIED
    if any(earlier.content.submission in published.submissions for earlier in kept.superseded):
        return Inclusion.SUPERSEDED
    return Inclusion.UNCHECKED if replaced else Inclusion.MISSING
