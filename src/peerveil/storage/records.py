"""Rows as frozen dataclasses. A record's fields say which columns its query selects."""

from collections.abc import Mapping
from dataclasses import fields
from itertools import starmap
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, Connection, Executable, Select, Table, select

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Parameters = Mapping[str, object] | None


def select_fields[R: DataclassInstance](
    record: type[R], *tables: Table, **others: ColumnElement[Any]
) -> Select[*tuple[Any, ...]]:
    """Each field is given by name, or else is the column of that name in the first table that has one."""
    columns = {column.name: column for table in reversed(tables) for column in table.c} | others
    return select(*(columns[field.name] for field in fields(record)))


def fetch_all[R: DataclassInstance](
    connection: Connection, record: type[R], query: Executable, given: Parameters = None
) -> list[R]:
    return list(starmap(record, connection.execute(query, given)))


def fetch_first[R: DataclassInstance](
    connection: Connection, record: type[R], query: Executable, given: Parameters = None
) -> R | None:
    row = connection.execute(query, given).first()
    return None if row is None else record(*row)


def fetch_one[R: DataclassInstance](
    connection: Connection, record: type[R], query: Executable, given: Parameters = None
) -> R:
    return record(*connection.execute(query, given).one())
