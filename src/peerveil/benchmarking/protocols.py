"""The protocols, each declared once. Code asks the declaration, and never compares a protocol's name.

The provider's steps need its database, and so stand in `provider.protocols`.
"""

from dataclasses import dataclass

from peerveil.benchmarking.members.messages import Offer
from peerveil.benchmarking.release import Release
from peerveil.benchmarking.submission import Submission, Upload
from peerveil.errors import ProtocolError, VerificationError
from peerveil.identity.certificates import Role
from peerveil.identity.cosigned import Cosigned
from peerveil.identity.panel import Panel
from peerveil.identity.signed import Signed, Trust
from peerveil.policy.figures import FIGURES, FROM_RANKS, FROM_SUMS, PROTECTED, FigureSet
from peerveil.policy.statistics import Quantile
from peerveil.programme.programme import Programme


@dataclass(frozen=True, eq=False)
class Protocol:
    name: str
    promise: str
    has_trustee: bool
    """Whether a panel computes its releases, each of which all three must then sign."""
    sole_signer: Role
    """Who signs a release that names no panel. Under `trustee` those are the ones of 0.1.0."""
    figure_set: FigureSet
    upload: type[Upload]
    """What a member sends while a period is open."""
    needs_keys: bool
    """Whether an opened period takes uploads only once it has signed keys to seal to."""
    needs_agent: bool
    """Whether members have rounds to answer after the close."""
    in_browser: bool
    """Whether the member's pages can make the upload."""

    def figures(self, protected: bool) -> FigureSet:
        """Protection adds figures where the answers are put in order."""
        return PROTECTED if protected and self.figure_set.ranked else self.figure_set

    def verify_release(self, trust: Trust, signed: Signed | Cosigned, panel: Panel | None) -> Release:
        """`panel` is the verified one that the release names."""
        if isinstance(signed, Cosigned) and panel and self.has_trustee:
            release = panel.verify_from_all(trust, signed, Release)
            if release.panel == panel.digest:
                return release
        elif isinstance(signed, Signed):
            release = trust.verify(signed, Release, self.sole_signer)
            if release.panel is None and release.cut is None:
                return release
        raise VerificationError(
            "The release does not bear the signatures that its protocol needs, so it is not used. "
            "Tell the operator and the authority."
        )

    def for_browser(self) -> dict[str, object]:
        """`Protocol` in browser/report/types.js."""
        shown = sorted(FIGURES.values(), key=lambda figure: not isinstance(figure.statistic, Quantile))
        return {
            "name": self.name,
            "has_trustee": self.has_trustee,
            "sole_signer": self.sole_signer,
            "in_browser": self.in_browser,
            "figures": [
                {
                    "name": figure.name,
                    "title": figure.title,
                    "threshold": figure.threshold,
                    "computed": figure in self.figure_set.figures,
                }
                for figure in shown
            ],
            "centre": self.figure_set.centre.name,
            "ranked": self.figure_set.ranked,
            "spare_answers": self.figure_set.spare_answers,
        }


TRUSTEE = Protocol(
    name="trustee",
    promise="answers stay secret unless two of the three computing organisations collude",
    has_trustee=True,
    sole_signer=Role.TRUSTEE,
    figure_set=FROM_RANKS,
    upload=Submission,
    needs_keys=True,
    needs_agent=False,
    in_browser=True,
)
MEMBERS = Protocol(
    name="members",
    promise="answers stay secret unless the provider colludes with a third or more of a roster",
    has_trustee=False,
    sole_signer=Role.PROVIDER,
    figure_set=FROM_SUMS,
    upload=Offer,
    needs_keys=False,
    needs_agent=True,
    in_browser=False,
)
PROTOCOLS = {protocol.name: protocol for protocol in (TRUSTEE, MEMBERS)}


def protocol_of(programme: Programme) -> Protocol:
    if programme.protocol not in PROTOCOLS:
        raise ProtocolError(
            "The programme names a protocol that this version does not know, so it is not used. "
            "Upgrade Peerveil."
        )
    return PROTOCOLS[programme.protocol]


def unused_settings(programme: Programme) -> set[str]:
    """The keys of its policy that no rule in force reads."""
    if not protocol_of(programme).figure_set.ranked:
        return {"min_answers_tails", "min_different", "min_rest_percent"}
    return {"min_changed", "min_rest_percent"} if programme.policy.protects else set()
