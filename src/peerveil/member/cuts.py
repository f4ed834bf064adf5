"""That a verified release is also the one that was asked for, where cuts are concerned."""

from collections.abc import Sequence

from peerveil.benchmarking.release import Release
from peerveil.errors import VerificationError
from peerveil.programme.quantity import fold

_ANOTHER = "The provider sent another release than was asked for, so it is not used. Tell the authority."


def check_is_of(release: Release, cut: str | None) -> None:
    """Of the cut with this label, or without one of groups."""
    if (release.cut and release.cut.key) != (cut and fold(cut)):
        raise VerificationError(_ANOTHER)


def check_cuts_beside(reported: Release, cuts: Sequence[Release]) -> None:
    """Each is of another cut, in the period that is reported."""
    if len({each.cut.key for each in cuts if each.cut}) < len(cuts) or any(
        (each.programme, each.period) != (reported.programme, reported.period) for each in cuts
    ):
        raise VerificationError(_ANOTHER)
