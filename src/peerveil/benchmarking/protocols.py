"""The protocols, each declared once. Code asks the declaration, and never compares a protocol's name."""

from dataclasses import dataclass

from peerveil.errors import ProtocolError
from peerveil.policy.figures import FIGURES, FROM_RANKS, FROM_SUMS, FigureSet
from peerveil.policy.statistics import Quantile
from peerveil.programme.programme import Programme


@dataclass(frozen=True, eq=False)
class Protocol:
    name: str
    figure_set: FigureSet

    def for_browser(self) -> dict[str, object]:
        """`Protocol` in browser/report/types.js."""
        shown = sorted(FIGURES.values(), key=lambda figure: not isinstance(figure.statistic, Quantile))
        return {
            "name": self.name,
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


TRUSTEE = Protocol("trustee", figure_set=FROM_RANKS)
MEMBERS = Protocol("members", figure_set=FROM_SUMS)
PROTOCOLS = {protocol.name: protocol for protocol in (TRUSTEE, MEMBERS)}


def protocol_of(programme: Programme) -> Protocol:
    if programme.protocol not in PROTOCOLS:
        raise ProtocolError(
            "The programme names a protocol that this version does not know, so it is not used. "
            "Upgrade Peerveil."
        )
    return PROTOCOLS[programme.protocol]
