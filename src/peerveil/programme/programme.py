"""The programme: one TOML file that fixes what is asked, of whom, when, and what is released."""

import hashlib
import tomllib
from collections import Counter
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, ValidationError, model_validator
lazy import tomli_w

from peerveil.errors import InputError
from peerveil.groups.criterion import Criterion
from peerveil.labels import context
from peerveil.model import Model, Text, describe
from peerveil.policy.rules import MAX_ROSTER, Policy
from peerveil.programme.calendar import Calendar
from peerveil.programme.cuts import CutCriterion, cut_criteria
from peerveil.programme.kpi import Kpi, fold

MAX_KPIS = 1000
MAX_CRITERIA = 50
ProtocolName = Literal["trustee", "members"]
"""`benchmarking.protocols` declares what each means."""


class GroupSizes(Model):
    min_size: int = Field(default=40, ge=15, le=MAX_ROSTER // 2)


class Programme(Model):
    name: str = Field(min_length=1, max_length=200)
    protocol: ProtocolName = "trustee"
    readers: Literal["members", "submitters"] = "members"
    """Who may read a period's releases: every member, or those who submitted for it."""
    cuts: tuple[Text, ...] | None = Field(default=None, exclude_if=lambda given: given is None)
    """Criteria, or a code with its level as in "NACE:2". By default the boundary criterion."""
    calendar: Calendar
    groups: GroupSizes = GroupSizes()
    policy: Policy = Policy()
    criteria: tuple[Criterion, ...] = Field(default=(), max_length=MAX_CRITERIA)
    kpis: tuple[Kpi, ...] = Field(min_length=1, max_length=MAX_KPIS)

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key, entries in (("kpis", self.kpis), ("criteria", self.criteria)):
            # Files are matched to these names without regard to case and spacing.
            names = Counter(fold(entry.name) for entry in entries)
            for entry in entries:
                if names[fold(entry.name)] > 1:
                    raise ValueError(f"{key}: the name {entry.name!r} is used twice")
        labels = Counter(label for kpi in self.kpis for label in kpi.labels)
        for kpi in self.kpis:
            if kpi.id is not None and labels[kpi.key] > 1:
                raise ValueError(f"kpis: the id {kpi.id!r} of {kpi.name!r} is another KPI's id or name")
        if sum(criterion.boundary for criterion in self.criteria) > 1:
            raise ValueError("criteria: only one criterion can be the boundary")
        if self.groups.min_size < self.policy.min_roster:
            raise ValueError(f"groups.min_size: must be at least policy.min_roster, {self.policy.min_roster}")
        if self.cuts and not self.has_cuts:
            setting = 'protocol = "members"' if self.policy.protects else 'figures = "exact"'
            raise ValueError(
                f"cuts: there are none under {setting}, where a cut minus its groups would give answers "
                "away; remove the list, or that setting"
            )
        cut_criteria(self.cuts, self.criteria)
        return self

    @property
    def has_cuts(self) -> bool:
        """They need the noise that nobody knows, which only a panel can draw."""
        return self.protocol == "trustee" and self.policy.protects

    @property
    def cut_by(self) -> tuple[CutCriterion, ...]:
        return cut_criteria(self.cuts, self.criteria) if self.has_cuts else ()

    @property
    def cuts_in_words(self) -> str:
        return ", ".join(["all members", *(by.in_words for by in self.cut_by)])

    def __hash__(self) -> int:
        return hash(self.digest)

    @cached_property
    def digest(self) -> str:
        """Names this exact programme. Defaults are left out, so a later release's new keys keep it."""
        content = self.model_dump_json(exclude_defaults=True)
        return hashlib.sha256(context("programme digest", content)).hexdigest()


def parse_programme(text: str, source: str = "The programme") -> Programme:
    try:
        return Programme.model_validate(tomllib.loads(text, parse_float=Decimal))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source} is not valid TOML: {error}. Correct that line.") from None
    except ValidationError as error:
        raise InputError(
            f"{source} has a mistake. {describe(error.errors())}. Correct it and try again."
        ) from None
    except ValueError, ArithmeticError, RecursionError:
        raise InputError(f"{source} has a number too long, or lists too deep, to read. Correct it.") from None


def programme_toml(programme: Programme) -> str:
    policy = {"figures": programme.policy.figures} | programme.policy.model_dump(exclude_defaults=True)
    return tomli_w.dumps(programme.model_dump(exclude_none=True) | {"policy": policy})


def load_programme(path: Path) -> Programme:
    try:
        return parse_programme(path.read_text(encoding="utf-8-sig"), str(path))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8, which TOML requires. Save it as UTF-8.") from None
