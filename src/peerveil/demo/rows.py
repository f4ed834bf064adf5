"""A table of raw figures, read as a programme asks: a company and its entries in each row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from peerveil.errors import InputError
from peerveil.groups.criterion import CriterionValue
from peerveil.programme.programme import Programme
from peerveil.programme.quantity import Quantity
from peerveil.spreadsheets.choices import read_choice
from peerveil.spreadsheets.reader import Faults, ReadOptions, Table, read_table
from peerveil.spreadsheets.sheet import closest, listed, quoted


@dataclass(frozen=True)
class Row:
    number: int
    id: str
    criteria: dict[str, CriterionValue] = field(default_factory=dict)
    entries: dict[str, Decimal] = field(default_factory=dict, repr=False)
    """As written, so neither rounded nor held to their ranges."""
    unreadable: dict[str, str] = field(default_factory=dict, repr=False)
    """By the name of an entry or a criterion, what is wrong with its cell."""


def read_rows(
    path: Path, options: ReadOptions, id_column: str, programme: Programme
) -> tuple[list[Row], list[str]]:
    """With notes on the columns."""
    # These find the header. An amount's heading may go on with its unit, and so is looked for later.
    plain = [each.name for each in programme.criteria if each.kind != "amount"]
    table = read_table(path, options, expect=[id_column, *plain])
    rows = [Row(table.row_number(index), name) for index, name in enumerate(table.ids(id_column))]
    used = {table.column(id_column)}
    for criterion in programme.criteria:
        name, is_amount, faults = criterion.name, criterion.kind == "amount", Faults()
        values = table.numbers(name, criterion.unit, faults) if is_amount else table.texts(name, faults)
        used.add(table.column(name, criterion.unit if is_amount else ""))
        for row, value in zip(rows, values, strict=True):
            row.criteria[name] = value
        _note_faults(rows, name, faults)

    missing = []
    for each in programme.asked:
        label = next((label for label in (each.name, each.id) if label and table.has(label, each.unit)), None)
        if label is None:
            missing.append(each)
            continue
        used.add(table.column(label, each.unit))
        faults = Faults()
        for row, entry in zip(rows, _entries(table, label, each, faults), strict=True):
            if entry is not None:
                row.entries[each.name] = entry
        _note_faults(rows, each.name, faults)
    unused = [column for column in table.columns if column not in used]
    _refuse_if_needed(path, programme, missing, unused)
    return rows, list(_notes(missing, unused))


def _entries(table: Table, label: str, quantity: Quantity, faults: Faults) -> list[Decimal | None]:
    if not quantity.options:
        return table.numbers(label, quantity.unit, faults)
    entries = []
    for index, text in enumerate(table.written(label)):
        try:
            entries.append(read_choice(quantity, text))
        except InputError as error:
            entries.append(None)
            faults[index] = str(error).removeprefix(f"{quantity.name}: ")
    return entries


def _note_faults(rows: Sequence[Row], name: str, faults: Faults) -> None:
    for index, problem in faults.items():
        rows[index].unreadable[name] = problem


def _refuse_if_needed(
    path: Path, programme: Programme, missing: Sequence[Quantity], unused: Sequence[str]
) -> None:
    if len(missing) == len(programme.asked):
        lack = f"anything that the programme asks: {listed(each.name for each in missing)}"
    elif required := [each.name for each in missing if each.required]:
        lack = f"what the programme requires: {listed(required)}"
    else:
        return
    others = f" Its other columns are {listed(unused)}." if unused else ""
    raise InputError(f"{path} has no column for {lack}.{others} Head each with the entry's name or id.")


def _notes(missing: Sequence[Quantity], unused: Sequence[str]) -> Iterator[str]:
    if missing:
        yield f"No column, and so blank in every row: {listed(each.name for each in missing)}."
    for each in missing[:12]:
        if similar := closest(each.name, unused) or closest(each.key, unused):
            yield f"If the column {quoted(similar)} is {quoted(each.name)}, rename it."
    if unused:
        yield f"Columns that the programme does not ask for: {listed(unused, 6)}."
