"""A clustering job's parties and bounds, from tables as people save them and from Parquet."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from peerveil.clustering.rows import Rows, as_rows, is_numeric
from peerveil.errors import InputError
from peerveil.spreadsheets.parquet import Parquet, read_parquet
from peerveil.spreadsheets.reader import ReadOptions, Table, read_table
from peerveil.spreadsheets.sheet import listed, quoted


@dataclass(frozen=True)
class Source:
    party: str
    rows: Rows
    records: NDArray[np.intp] | None  # each row's place in its table, from 1; None for Parquet


def read_bounds(path: Path, options: ReadOptions) -> dict[str, tuple[float, float]]:
    """The options may be meant for the parties' files alone, so they count only where this one needs them."""
    try:
        return _bounds(path, ReadOptions(encoding="utf-8"))
    except InputError:
        return _bounds(path, ReadOptions(encoding=options.encoding, decimal=options.decimal))


def _bounds(path: Path, options: ReadOptions) -> dict[str, tuple[float, float]]:
    table = read_table(path, options, expect=["column", "low", "high"])
    bounds = {}
    entries = zip(table.ids("column"), table.numbers("low"), table.numbers("high"), strict=True)
    for index, (column, low, high) in enumerate(entries):
        if low is None or high is None:
            raise table.fault("low" if low is None else "high", index, "the bound is blank. Fill it in.")
        bounds[column] = float(low), float(high)
    return bounds


def read_parties(
    paths: Sequence[Path],
    options: ReadOptions,
    columns: Sequence[str] = (),
    split_by: str | None = None,
    tell: Callable[[str], None] = print,
) -> tuple[list[str], list[Source]]:
    """One party for each file, or for each value of `split_by`. Without `columns`, takes all numeric ones."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("One file is given twice, so its rows would count twice. Give each once.")
    if split_by and (len(paths) > 1 or _is_parquet(paths[0])):
        raise InputError("--split-by takes one CSV file or workbook. Leave it out for one party per file.")
    expect = [split_by, *columns] if split_by else columns
    opened = [
        read_parquet(path) if _is_parquet(path) else read_table(path, options, expect) for path in paths
    ]
    if not columns:
        columns = _numeric_columns(opened, split_by)
    for path, source in zip(paths, opened, strict=True):
        used = [name for name in [*columns, split_by] if name]
        if isinstance(source, Table):
            used = [source.column(name) for name in used]
        if unused := [name for name in source.columns if name not in used]:
            tell(f"{path}: left out the columns {listed(unused)}.")
    _check_units(
        {path: source for path, source in zip(paths, opened, strict=True) if isinstance(source, Table)},
        columns,
    )
    if split_by and isinstance(opened[0], Table):
        return list(columns), _split(opened[0], columns, split_by)
    stems_differ = len({path.stem for path in paths}) == len(paths)
    sources = []
    for path, source in zip(paths, opened, strict=True):
        party = path.stem if stems_differ else str(path)
        if isinstance(source, Table):
            sources.append(
                Source(party, as_rows(_values(source, columns), party), np.arange(len(source)) + 1)
            )
        else:
            sources.append(Source(party, as_rows(source.frame, party, columns), None))
    return list(columns), sources


def _is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".parquet"


def _numeric_columns(opened: list[Table | Parquet], split_by: str | None) -> list[str]:
    """Those that are numeric for any party, so that a party who lacks one is told."""
    found: list[str] = []
    for source in opened:
        if isinstance(source, Table):
            taken = {source.column(name) for name in [*found, split_by] if name and source.has(name)}
            rest = [name for name in source.columns if name not in taken]
            found += [name for name in rest if any(isinstance(v, Decimal) for v in source.values(name))]
        else:
            numeric = [name for name, dtype in source.frame.dtypes.items() if is_numeric(dtype)]
            found += [name for name in numeric if name not in found]
    if not found:
        raise InputError("No column holds numbers only. Name the columns to cluster with --columns.")
    return found


def _check_units(tables: dict[Path, Table], columns: Sequence[str]) -> None:
    """Numbers are taken as they are stored, so one party's thousands would pass for another's ones."""
    for column in columns:
        signs = {sign: path for path, table in tables.items() if (sign := table.sign(column))}
        if len(signs) > 1:
            stated = " and in ".join(f"{quoted(sign)} in {path}" for sign, path in signs.items())
            raise InputError(f"The column {quoted(column)} is in {stated}. Convert all to one unit.")


def _values(table: Table, columns: Sequence[str]) -> NDArray[np.float64]:
    return np.array([table.numbers(column) for column in columns], np.float64).T


def _split(table: Table, columns: Sequence[str], split_by: str) -> list[Source]:
    records: dict[str, list[int]] = {}
    spellings: dict[str, str] = {}
    for index, party in enumerate(table.texts(split_by)):
        if party is None:
            raise table.fault(split_by, index, "the row belongs to no party. Fill the cell in.")
        first_spelling = spellings.setdefault(unicodedata.normalize("NFKC", party).casefold(), party)
        records.setdefault(first_spelling, []).append(index)
    values = _values(table, columns)
    return [Source(party, as_rows(values[own], party), np.array(own) + 1) for party, own in records.items()]
