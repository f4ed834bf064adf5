"""A table's header, of one row or several, and the names by which its columns can be asked for."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice

from peerveil.errors import InputError
from peerveil.spreadsheets.cells import is_number
from peerveil.spreadsheets.numbers import ask, is_blank
from peerveil.spreadsheets.sheet import Sheet, closest, key, letters, listed, quoted

SEARCHED_ROWS = 100
_MOST_ABOVE, _MOST_BELOW = 2, 3
_COLUMN_SUFFIX = re.compile(r" \(column [A-Z]+\)$")
_DASHES = re.compile(r"[(\[:]?[-\u2010-\u2014\u2212]+[)\]:]?")
_PERIOD = re.compile(r"(?:19|20)[0-9]{2}")
_SEPARATORS = str.maketrans("", "", "/>:|_-")


@dataclass(frozen=True)
class Column:
    index: int
    headings: tuple[str, ...]
    """From the top, with those that span it."""


def name_keys(name: str) -> set[str]:
    """The keys of the cells that may hold this name, or one of its parts."""
    return {key(_COLUMN_SUFFIX.sub("", name)), *map(key, name.split("/"))}


def find_row(sheet: Sheet, wanted: Sequence[set[str]], header_row: int | None) -> int | None:
    """The likeliest row of column names. Each of `wanted` holds the keys that one column may have."""
    if header_row is None:
        candidates = list(islice((row for row, cells in enumerate(sheet.rows) if any(cells)), SEARCHED_ROWS))
    else:
        candidates = [header_row - 1] if 0 < header_row <= len(sheet.rows) else []
    filled = {row: texts for row in candidates if (texts := sheet.filled(row).values())}
    if not filled:
        return None
    keys = {row: set(map(key, texts)) for row, texts in filled.items()}
    hits = {row: sum(not keys[row].isdisjoint(each) for each in wanted) for row in filled}
    most = max(hits.values())
    filled = {row: texts for row, texts in filled.items() if hits[row] == most}
    # Titles are narrow, and the names come no later than the first full row.
    fullest = max(filled, key=lambda row: len(filled[row]))
    wide = [row for row in filled if row <= fullest and 2 * len(filled[row]) > len(filled[fullest])]
    return max(wide, key=lambda row: sum(not is_number(text) for text in filled[row]))


class Header:
    def __init__(self, sheet: Sheet, row: int, id_keys: set[str]) -> None:
        """`row` is the one that was found. The id column is the first, or the first of `id_keys`."""
        self.sheet, self.row, self.rows = sheet, row, [row]
        while len(self.rows) <= _MOST_ABOVE and self.rows[0] > 0 and self._groups(self.rows[0] - 1):
            self.rows.insert(0, self.rows[0] - 1)
        cells = [(column, text) for each in self.rows for column, text in sheet.filled(each).items()]
        self.id_column = min([column for column, text in cells if key(text) in id_keys] or dict(cells))
        below = list(islice(filter(sheet.filled, range(row + 1, len(sheet.rows))), _MOST_BELOW + 20))
        for at, each in enumerate(below[:_MOST_BELOW]):
            if not self._describes(each, below[at + 1 :]):
                break
            self.rows.append(each)
        self.columns = self._name_columns()

    def matches(self, name: str) -> list[str]:
        """The columns that go by this name, or else have it among their headings."""
        if name in self.columns:
            return [name]
        wanted = key(name)
        own = [each for each in self.columns if wanted in (key(each), key(_COLUMN_SUFFIX.sub("", each)))]
        if own or len(self.rows) == 1:
            return own
        path = wanted.translate(_SEPARATORS) or wanted
        return [each for each, column in self.columns.items() if path in _paths(column.headings)]

    def find(self, name: str) -> str:
        """The one column that `matches`."""
        matches, place = self.matches(name), f"{self.sheet.source}, row {self.row + 1}"
        if not matches:
            raise self.missing(name)
        if len(matches) == 1:
            return matches[0]
        if all(map(_COLUMN_SUFFIX.search, matches)):
            raise InputError(
                f"{place} has {quoted(name)} more than once. "
                f"Rename all but one, or ask for one of {listed(matches)}."
            )
        raise InputError(f"{place}: {quoted(name)} heads several columns. Ask for one of {listed(matches)}.")

    def missing(self, name: str) -> InputError:
        similar = closest(name, self.columns, cutoff=0.7)
        return InputError(
            f"{self.sheet.source} has no column {quoted(name)}. "
            + (f"Is it {quoted(similar)}? " if similar else "")
            + f"Row {self.row + 1} has {listed(self.columns)}. Correct the name, or say where the names are "
            + ("with --sheet and --header-row." if self.sheet.name else "with --header-row.")
        )

    def unit(self, name: str) -> str:
        """What a column's own name says, as in "Area (m2)", "Margin %" or "BonusPercent"."""
        name = _COLUMN_SUFFIX.sub("", name)
        if ask("percentIn", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)) == "points":
            return "%"
        bracketed = re.search(r"[(\[]([^()\[\]]+)[)\]]$", name)
        return bracketed[1] if bracketed else str(ask("signIn", name))

    def with_unit(self, name: str) -> str:
        """Like `find`, but the heading may go on with a unit, as "Turnover (TEUR)" does."""
        if not self.matches(name) and len(longer := self.followed_by_unit(name)) == 1:
            return longer[0]
        return self.find(name)

    def followed_by_unit(self, name: str) -> list[str]:
        return self._without_units.get(key(name), [])

    @cached_property
    def _without_units(self) -> dict[str, list[str]]:
        columns: dict[str, list[str]] = {}
        for each in self.columns:
            columns.setdefault(key(ask("nameAndUnit", each)[0]), []).append(each)
        return columns

    def sign(self, name: str, asked_as: str = "") -> str:
        """The currency, scale or percent sign that a row of units, or a heading above the name, gives it.

        The name's own counts if the column is asked for without it.
        """
        others = [each for each in reversed(self.columns[name].headings) if each != name]
        if asked_as and not self.matches(asked_as):
            others.insert(0, ask("nameAndUnit", name)[1])
        return next((sign for each in others if (sign := ask("signIn", each))), "")

    def _named(self) -> set[int]:
        return {column for row in self.rows for column in self.sheet.filled(row)}

    def _groups(self, row: int) -> bool:
        """Whether the row above has upper headings. A title or a label starts at the left."""
        texts, named = self.sheet.filled(row), self._named()
        if not texts or any(is_number(text) and not _PERIOD.fullmatch(text) for text in texts.values()):
            return False
        below = range(self.row + 1, min(self.row + 20, len(self.sheet.rows)))
        if unnamed := texts.keys() - named:
            return all(any(self.sheet.text(each, column) for each in below) for column in unnamed)
        return max(texts) > min(named) and not texts.get(min(named), "").endswith(":")

    def _describes(self, row: int, following: list[int]) -> bool:
        """Whether the row under the header holds lower headings, units or codes, and no data."""
        sheet = self.sheet
        texts, own = sheet.filled(row), sheet.text(row, self.id_column)
        above = [sheet.text(each, self.id_column) for each in self.rows]
        is_nameless = not own or own in above or _is_unit(own) or bool(re.fullmatch(r"[(\[].*[)\]]", own))
        top = list(sheet.filled(self.row).values())
        is_finer = bool(texts.keys() - self._named()) or len(set(top)) < len(top)
        if numbers := list(filter(is_number, texts.values())):
            return is_nameless and is_finer and all(map(_PERIOD.fullmatch, numbers))
        if sheet.rows[row] == sheet.rows[self.row] or not following:
            return False
        numeric = [
            column for column in texts if any(is_number(sheet.cell(each, column)) for each in following)
        ]
        words = [texts[column] for column in numeric if not is_blank(texts[column])]
        if is_nameless and (words or is_finer or all(map(_is_unit, texts.values()))):
            # In a table without ids, a first row of blanks is data.
            return bool(words) or not own or all(_is_unit(text) or text in above for text in texts.values())
        return bool(words) and (all(map(_is_unit, words)) or (is_finer and len(words) == len(numeric)))

    def _name_columns(self) -> dict[str, Column]:
        """Each by its own heading: that of the row found, unless it spans others too."""
        lines = [
            {
                column: text
                for column, text in self.sheet.filled(row).items()
                if not _is_filler(row, self.row, text)
            }
            for row in self.rows
        ]
        paths = _spread(lines)
        spans = Counter(place for path in paths.values() for place in path)
        main, names = self.rows.index(self.row), {}
        for column, path in paths.items():
            own = [place for place in path if spans[place] == 1] or path[-1:]
            line, start = min(own, key=lambda place: (place[0] < main, abs(place[0] - main)))
            texts = dict.fromkeys(lines[each][at] for each, at in path)
            names[column] = lines[line][start], tuple(texts)
        return _distinct(names)


def _is_filler(row: int, main: int, text: str) -> bool:
    return row != main and bool(_DASHES.fullmatch(text))


@lru_cache(1024)
def _is_unit(text: str) -> bool:
    """Or the dash that stands for none, or the label of their row."""
    return bool(_DASHES.fullmatch(text) or ask("isUnitCell", text))


def _spread(lines: list[dict[int, str]]) -> dict[int, list[tuple[int, int]]]:
    """For each column, the line and column of each of its headings. One spans the lower ones to its right."""
    paths: dict[int, list[tuple[int, int]]] = {}
    for column in sorted(set().union(*lines)):
        own = [(line, column) for line, texts in enumerate(lines) if column in texts]
        left = paths.get(column - 1, [])
        upper = [place for place in left[:-1] if place[0] < own[0][0]]
        paths[column] = [*upper, *own]
    return paths


def _distinct(names: dict[int, tuple[str, tuple[str, ...]]]) -> dict[str, Column]:
    """A name that occurs twice takes its other headings, and failing that its column's letter."""
    chosen = {column: name for column, (name, _) in names.items()}
    steps: list[Callable[[int], str]] = [
        lambda column: " / ".join(names[column][1]),
        lambda column: f"{names[column][0]} (column {letters(column)})",
    ]
    for longer in steps:
        repeats = Counter(chosen.values())
        chosen = {column: longer(column) if repeats[name] > 1 else name for column, name in chosen.items()}
    return {name: Column(column, names[column][1]) for column, name in chosen.items()}


def _paths(headings: tuple[str, ...]) -> set[str]:
    keys = [key(heading).translate(_SEPARATORS) for heading in headings]
    return {"".join(keys[start:end]) for end in range(len(keys) + 1) for start in range(end)}
