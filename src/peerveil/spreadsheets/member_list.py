"""The operator's list of companies, which the provider and the authority both read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from peerveil.groups.criterion import Criterion, CriterionValue
from peerveil.spreadsheets.reader import NO_OPTIONS, ReadOptions, Table, read_table


def _joined(firsts: str, seconds: str) -> tuple[str, ...]:
    """Each pair of words as headings write it. The reader ignores case and spacing."""
    return tuple(map("".join, product(firsts.split(), (" ", "-", "_"), seconds.split())))


_EMAIL = "email e-mail mail"
COMPANY_HEADINGS = (
    *_joined("company firm firmen unternehmens organisation organization organisations business", "name"),
    *("name of company", "name des unternehmens", "legal name", "company", "firm", "firma", "unternehmen"),
    *("entreprise", "société", "raison sociale"),
)
LOOSE_HEADINGS = ("organisation", "organization", "mitgliedsunternehmen", "member", "mitglied")
"""These may also head a kind, a number or a yes."""
NAME_HEADINGS = ("name", *_joined("member mitglieds", "name"))
ID_HEADINGS = (
    *("id", "member id", "company id", "member number"),
    *_joined("member membership company organisation organization", "id number no no. nr nr. #"),
    *_joined("mitglieds mitglied firmen unternehmens", "id nummer nr nr."),
)
CONTACT_HEADINGS = (
    *_joined("contact kontakt", _EMAIL),
    *_joined("contact", "email-address e-mail-address emailaddress e-mailaddress"),
    *_EMAIL.split(),
    *_joined(_EMAIL, "address adresse contact kontakt ansprechpartner"),
    *("contact", "kontakt", "contact person", "contact name", "ansprechpartner", "ansprechperson"),
)
_CODE = re.compile(r"\S*[0-9]\S*")


@dataclass(frozen=True)
class Company:
    id: str
    name: str
    contact: str | None
    """`None` if the list does not say."""
    criteria: dict[str, CriterionValue]
    other_name: str = ""
    """From a column Name beside the company's. An earlier list without ids may have been read by it."""


def read_member_list(
    path: Path, criteria: Sequence[Criterion] = (), options: ReadOptions = NO_OPTIONS
) -> list[Company]:
    # The criteria play no part in finding the table, so that a reader without them gets the same rows.
    table = read_table(path, options, expect=[(*COMPANY_HEADINGS, *NAME_HEADINGS, *LOOSE_HEADINGS)])
    name_heading, id_heading = _name_heading(table), table.first(ID_HEADINGS)
    ids = table.ids(id_heading or name_heading)
    names: Sequence[str | None] = table.texts(name_heading) if id_heading else ids
    if None in names:
        raise table.fault(
            name_heading, names.index(None), "the company has no name. Fill it in or delete the row."
        )
    has_other = not id_heading and name_heading != "name" and table.has("name")
    others = table.texts("name") if has_other else [None] * len(table)
    columns: dict[str, Sequence[CriterionValue]] = {
        each.name: table.numbers(each.name, each.unit) if each.kind == "amount" else table.texts(each.name)
        for each in criteria
    }
    rows = zip(ids, names, _contacts(table), others, strict=True)
    return [
        Company(
            company, name or "", contact, {each: cells[at] for each, cells in columns.items()}, other or ""
        )
        for at, (company, name, contact, other) in enumerate(rows)
    ]


def _name_heading(table: Table) -> str:
    """Beside a column that names the company, Name is a person's."""
    loose = list(filter(table.has, LOOSE_HEADINGS))
    naming = [heading for heading in loose if _holds_names(table.texts(heading))]
    return table.first([*COMPANY_HEADINGS, *naming, *NAME_HEADINGS]) or loose[0]


def _holds_names(texts: Sequence[str | None]) -> bool:
    return 2 * sum(not _CODE.fullmatch(text) for text in set(texts) if text) > len(texts)


def _contacts(table: Table) -> Sequence[str | None]:
    """Addresses if the list has any, wherever they stand. Only among those does a blank erase a contact."""
    headings = dict.fromkeys(map(table.column, filter(table.has, CONTACT_HEADINGS)))
    columns = list(map(table.texts, headings))
    with_addresses = [texts for texts in columns if any("@" in text for text in texts if text)]
    if not with_addresses:
        return next(filter(any, columns), [None] * len(table))
    return [
        max(filter(None, texts), key=lambda text: "@" in text, default="")
        for texts in zip(*with_addresses, strict=True)
    ]
