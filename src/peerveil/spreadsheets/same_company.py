"""Whether a listed company is one that is known. The provider and the authority both decide it here."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from peerveil.errors import InputError
from peerveil.spreadsheets.sheet import key, listed, quoted

_WHOLE_NUMBER = re.compile(r"([0-9]+)(?:\.0+)?")


class Entry(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def other_name(self) -> str: ...


class Known(NamedTuple):
    id: str
    name: str
    active: bool
    """Neither removed nor revoked."""


def company_key(text: str) -> str:
    """An id or a name without its case, spacing and Unicode form. 7, 007 and 7.0 are one number."""
    # Folding the case can undo a normal form, hence twice.
    folded = key(text) if text.isascii() else _normal(key(_normal(text)))
    number = _WHOLE_NUMBER.fullmatch(folded)
    return (number[1].lstrip("0") or "0") if number else folded


class KnownCompanies:
    """Several may share a key, since 0.1.0 compared ids letter by letter. Each of those stays."""

    def __init__(self, companies: Iterable[Known]) -> None:
        self._by_key: dict[str, list[Known]] = defaultdict(list)
        for company in companies:
            self._by_key[company_key(company.id)].append(company)

    def stored_id(self, company_id: str) -> str:
        """An id as it is stored. One that is unknown, or that fits several, stays as it is."""
        alike = self._by_key.get(company_key(company_id), ())
        return alike[0].id if len(alike) == 1 else company_id

    def match(self, entries: Sequence[Entry]) -> list[str]:
        """Each entry's id: the stored one if the company is known. No company may come to count twice."""
        keys = [company_key(entry.id) for entry in entries]
        spellings: dict[str, list[str]] = defaultdict(list)
        for entry, folded in zip(entries, keys, strict=True):
            spellings[folded].append(entry.id)
        ids, new = [], []
        for entry, folded in zip(entries, keys, strict=True):
            given, alike = spellings[folded], self._by_key.get(folded, [])
            if len(given) > 1 and len({company.id for company in alike}.intersection(given)) < len(given):
                raise InputError(
                    f"One id is in the list {len(given)} times, as {listed(given)}. "
                    "Give each company its own id, and one row."
                )
            ids.append(_likeliest(entry, alike) if alike and len(given) == 1 else entry.id)
            if not alike:
                new.append(entry)
        if new:
            self._refuse_known_names(new, set(ids))
        return ids

    def _refuse_known_names(self, new: Sequence[Entry], listed_ids: set[str]) -> None:
        unlisted = {
            company_key(company.name): company.id
            for alike in self._by_key.values()
            for company in alike
            if company.active and company.id not in listed_ids
        }
        for entry in new if unlisted else ():
            for name in filter(None, (entry.name, entry.other_name)):
                if known := unlisted.get(company_key(name)):
                    raise InputError(
                        f"{quoted(entry.name)} has the id {quoted(entry.id)} here, and is known as "
                        f"{quoted(known)}. Give it that id in a column named id, or if they are two "
                        "companies, put both in the list."
                    )


def kept_contact(stored: str, given: str | None) -> str:
    """A list that has no contacts changes none, and a person's name does not replace an address."""
    return stored if given is None or (given and "@" in stored and "@" not in given) else given


def _likeliest(entry: Entry, alike: Sequence[Known]) -> str:
    if len(alike) == 1:
        return alike[0].id

    def fit(company: Known) -> tuple[bool, ...]:
        return company_key(company.name) == company_key(entry.name), company.active, company.id == entry.id

    best, second, *_ = sorted(alike, key=fit, reverse=True)
    if fit(best) == fit(second):
        raise InputError(
            f"The id {quoted(entry.id)} may be any of the known {listed(company.id for company in alike)}. "
            "Write it exactly as one of them."
        )
    return best.id


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text)
