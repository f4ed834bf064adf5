"""The operator's list of companies, which the provider and the authority both read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from peerveil.errors import InputError
from peerveil.groups.criterion import Criterion, CriterionValue
from peerveil.spreadsheets.reader import NO_OPTIONS, ReadOptions, read_table
from peerveil.spreadsheets.sheet import key, quoted

ID_HEADINGS = ("id", "member id", "company id", "member number")
CONTACT_HEADINGS = ("contact", "email", "e-mail", "email address", "e-mail address")


@dataclass(frozen=True)
class Company:
    id: str
    name: str
    contact: str
    criteria: dict[str, CriterionValue]


def read_member_list(
    path: Path, criteria: Sequence[Criterion] = (), options: ReadOptions = NO_OPTIONS
) -> list[Company]:
    # The criteria play no part in finding the table, so that a reader without them gets the same rows.
    table = read_table(path, options, expect=["name"])
    id_heading = next(filter(table.has, ID_HEADINGS), None)
    ids = table.ids(id_heading or "name")
    names: Sequence[str | None] = table.texts("name") if id_heading else ids
    if None in names:
        raise table.fault("name", names.index(None), "the company has no name. Fill it in or delete the row.")
    heading = next(filter(table.has, CONTACT_HEADINGS), None)
    contacts = table.texts(heading) if heading else [None] * len(table)
    columns: dict[str, Sequence[CriterionValue]] = {
        each.name: table.numbers(each.name, each.unit) if each.kind == "amount" else table.texts(each.name)
        for each in criteria
    }
    return [
        Company(company, name or "", contact or "", {each: values[index] for each, values in columns.items()})
        for index, (company, name, contact) in enumerate(zip(ids, names, contacts, strict=True))
    ]


def refuse_new_ids(new: Mapping[str, str], unlisted: Mapping[str, str]) -> None:
    """A known company must not come back under another id and count twice. Both give names by id."""
    known = {key(name): company for company, name in unlisted.items()}
    for company, name in new.items() if known else ():
        if key(name) in known:
            raise InputError(
                f"{quoted(name)} has the id {quoted(company)} here, and is known as "
                f"{quoted(known[key(name)])}. Give it that id in a column named id, or if they are two "
                "companies, put both in the list."
            )
