"""A programme as a demo can play it: at once, and with the settings that the options give."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from pydantic import ValidationError

from peerveil.errors import InputError
from peerveil.model import describe
from peerveil.policy.rules import FigureKind
from peerveil.programme.calendar import Calendar, Period
from peerveil.programme.programme import Programme, ProtocolName


@dataclass(frozen=True)
class Overrides:
    """`None` keeps what the programme says."""

    protocol: ProtocolName | None = None
    figures: FigureKind | None = None
    min_size: int | None = None
    cuts: Sequence[str] | None = None


class Fitted(NamedTuple):
    programme: Programme
    periods: list[str]
    notes: list[str]
    """What differs from the programme, beyond what the options say."""


def fit(programme: Programme, overrides: Overrides, today: date, played: int, one_open: bool) -> Fitted:
    """For the latest periods that its calendar has. `one_open` adds one, which may be under way."""
    programme, notes = overridden(programme, overrides)
    calendar, policy = programme.calendar, programme.policy
    periods = _latest_periods(calendar, today, played, one_open)
    if periods[0] < calendar.first:
        notes.append(f"The calendar starts with {calendar.first}. The demo starts it with {periods[0]}.")
    # Periods pass in a minute, and only when the demo says so.
    calendar = calendar.model_copy(update={"first": min(calendar.first, periods[0]), "automatic": False})
    if len(periods) > 1:
        policy = policy.model_copy(update={"min_interval": 0})
    return Fitted(_validated(programme, calendar=calendar, policy=policy), periods, notes)


def overridden(programme: Programme, overrides: Overrides) -> tuple[Programme, list[str]]:
    """Without what the new settings rule out, and with a note of that."""
    least = programme.policy.min_roster
    if overrides.min_size is not None and overrides.min_size < least:
        raise InputError(
            f"Nothing is released for fewer than {least} members. Give a --min-size of {least} or more."
        )
    changed = programme.model_copy(
        update={
            "protocol": overrides.protocol or programme.protocol,
            "policy": programme.policy.model_copy(
                update={"figures": overrides.figures or programme.policy.figures}
            ),
            "groups": programme.groups.model_copy(
                update={"min_size": overrides.min_size or programme.groups.min_size}
            ),
        }
    )
    content: dict[str, object] = {}
    notes = []
    if overrides.cuts and not changed.has_cuts:
        raise InputError(
            "Cuts need the trustee protocol and protected figures. "
            "Leave out --cuts, or give --protocol trustee and --figures protected."
        )
    if overrides.cuts is not None:
        content["cuts"] = overrides.cuts
    elif changed.cuts and not changed.has_cuts:
        content["cuts"] = None
        notes.append("Cuts are left out: they need the trustee protocol and protected figures.")
    if changed.protocol == "members" and any(kpi.pooled for kpi in changed.kpis):
        content["kpis"] = [kpi.model_copy(update={"pooled": False}) for kpi in changed.kpis]
        notes.append("Pooled ratios are left out: they need the trustee protocol.")
    try:
        return _validated(changed, **content), notes
    except ValidationError as error:
        raise InputError(
            f"--{describe(error.errors())}. Change --cuts, which chooses among the criteria."
        ) from None


def _validated(programme: Programme, **changes: object) -> Programme:
    """A plain copy would keep the old digest, and all that was worked out from the formulas."""
    return Programme.model_validate(
        {key: getattr(programme, key) for key in Programme.model_fields} | changes
    )


def _latest_periods(calendar: Calendar, today: date, played: int, one_open: bool) -> list[str]:
    latest = calendar.last_ended(today).shifted(one_open)
    if calendar.last:
        latest = min(latest, Period.parse(calendar.last))
    return [latest.shifted(-back).name for back in reversed(range(played + one_open))]
