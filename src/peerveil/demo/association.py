"""A generated trade association. The seed shapes the invented figures and touches no key or share."""

import random
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from importlib.resources import files

from peerveil.demo.fitting import Overrides, fit
from peerveil.demo.scenario import Scenario
from peerveil.programme.programme import Programme, parse_programme
from peerveil.spreadsheets.member_list import Company

MEMBERS, TURNOUT, BLANKS = 300, 0.6, 0.08
_SECTORS = {"Machinery": 0.38, "Metal products": 0.34, "Plastics and rubber": 0.28}
_TRAITS = {
    "margin": (0.065, 0.045),
    "growth": (0.01, 0.05),
    "revenue per head": (54_000, 12_000),
    "days outstanding": (46, 12),
    "export share": (0.42, 0.14),
    "turnover": (0.095, 0.028),
    "sick days": (13, 3.5),
    "apprentice share": (0.05, 0.015),
    "on time": (89, 4),
    "scrap": (2.4, 0.7),
}
"""Each one's typical value and spread. A company's raw figures follow from its own values."""
_OBSTACLES = 0.45, 0.6, 0.25, 0.15


@dataclass
class _Business:
    """What lasts from one quarter to the next."""

    staff: float
    standing: dict[str, float]
    """On each trait, in spreads from the typical value."""
    has_council: bool
    eagerness: float
    """To answer."""

    def trait(self, name: str) -> float:
        typical, spread = _TRAITS[name]
        return typical + spread * self.standing[name]


def generate_association(today: date, periods: int, overrides: Overrides, one_under_way: bool) -> Scenario:
    """Its periods are the last quarters that have ended."""
    chance = random.Random(2026)  # noqa: S311
    written = parse_programme(files(__package__).joinpath("association.toml").read_text(encoding="utf-8"))
    programme, names, notes = fit(written, overrides, today, periods + one_under_way, one_open=False)
    companies = [_company(chance, number) for number in range(1, MEMBERS + 1)]
    effects = {sector: {name: chance.gauss(0, 0.4) for name in _TRAITS} for sector in _SECTORS}
    businesses = {
        company.id: _business(chance, company, effects[str(company.criteria["Sector"])])
        for company in companies
    }
    played = {}
    for name in names:
        for business in businesses.values():
            _pass_a_quarter(chance, business)
        keenest = sorted(businesses, key=lambda member: businesses[member].eagerness + chance.gauss(0, 0.1))
        played[name] = {
            member: _entries(chance, programme, businesses[member])
            for member in sorted(keenest[: round(TURNOUT * MEMBERS)])
        }
    early = dict(list(played.popitem()[1].items())[::2]) if one_under_way else {}
    return Scenario(programme, companies, played, early, notes)


def _company(chance: random.Random, number: int) -> Company:
    [sector] = chance.choices(list(_SECTORS), list(_SECTORS.values()))
    staff = Decimal(10 + round(chance.lognormvariate(4.8, 1)))
    return Company(
        f"{number:03}",
        f"Example Company {number:03}",
        f"controller{number:03}@example.com",
        {"Sector": sector, "Staff": staff},
    )


def _business(chance: random.Random, company: Company, effects: dict[str, float]) -> _Business:
    staff = float(company.criteria["Staff"] or 0)
    standing = {name: effect + chance.gauss(0, 0.9) for name, effect in effects.items()}
    return _Business(staff, standing, chance.random() < staff / (staff + 100), chance.random())


def _pass_a_quarter(chance: random.Random, business: _Business) -> None:
    for name in business.standing:
        business.standing[name] += chance.gauss(0, 0.15)
    business.staff *= 1 + business.trait("growth")


def _entries(chance: random.Random, programme: Programme, business: _Business) -> dict[str, Decimal]:
    staff, trait = business.staff, business.trait
    revenue, outlook = staff * max(trait("revenue per head"), 10_000), chance.gauss(trait("growth"), 0.04)
    figures = {
        "Revenue": revenue,
        "Revenue from abroad": revenue * min(trait("export share"), 1),
        "Operating costs": revenue * (1 - trait("margin")),
        "Trade receivables": revenue * trait("days outstanding") / 91,
        "Full-time equivalents": staff,
        "Leavers": staff * trait("turnover"),
        "Working days lost to sickness": staff * trait("sick days"),
        "Apprentices": staff * trait("apprentice share"),
        "Works council": business.has_council,
        "On-time delivery": trait("on time"),
        "Scrap rate": trait("scrap"),
        "Orders expected next quarter": 1 << (outlook > -0.03) + (outlook > 0.03),
        "Obstacles to growth": sum((chance.random() < share) << bit for bit, share in enumerate(_OBSTACLES)),
    }
    entries = {}
    for each in programme.asked:
        value = each.round(Decimal(figures[each.name]))
        if each.required or (chance.random() >= BLANKS and each.allows(value)):
            entries[each.name] = value
    return entries
