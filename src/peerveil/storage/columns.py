"""Column types that read back the same from SQLite and PostgreSQL."""

from datetime import UTC, datetime
from enum import Enum
from functools import cache
from types import UnionType
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Column, DateTime, Dialect, Integer, LargeBinary, String, TypeDecorator

from peerveil.identity.cosigned import Cosigned
from peerveil.identity.signed import Signed
from peerveil.model import Model
from peerveil.reasons import Reason


class Moment(TypeDecorator[datetime]):
    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class SignedDocument(TypeDecorator[Signed]):
    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: Signed | None, dialect: Dialect) -> bytes | None:
        return value.to_json() if value else None

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> Signed | None:
        return Signed.from_json(value) if value else None


class StoredModel(TypeDecorator[Model]):
    """As JSON. Give a union for a column that holds either."""

    impl = LargeBinary
    cache_ok = True

    def __init__(self, model: type[Model] | UnionType) -> None:
        super().__init__()
        self.model = model

    def process_bind_param(self, value: Model | None, dialect: Dialect) -> bytes | None:
        return value.to_json() if value else None

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> Model | None:
        return _reader(self.model).validate_json(value) if value else None


@cache
def _reader(model: Any) -> TypeAdapter[Model]:
    return TypeAdapter(model)


class ReasonCode(TypeDecorator[Reason]):
    """As text, by which both databases can group."""

    impl = String
    cache_ok = True

    def process_bind_param(self, value: Reason | None, dialect: Dialect) -> str | None:
        return value.model_dump_json() if value else None

    def process_result_value(self, value: str | None, dialect: Dialect) -> Reason | None:
        return Reason.from_json(value) if value else None


class CosignedDocument(TypeDecorator[Cosigned]):
    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: Cosigned | None, dialect: Dialect) -> bytes | None:
        return value.to_json() if value else None

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> Cosigned | None:
        return Cosigned.from_json(value) if value else None


class StrEnumValue(TypeDecorator[Enum]):
    impl: type[String | Integer] = String
    cache_ok = True

    def __init__(self, enum: type[Enum]) -> None:
        super().__init__()
        self.enum = enum

    def process_bind_param(self, value: Enum | None, dialect: Dialect) -> object:
        return None if value is None else self.enum(value).value

    def process_result_value(self, value: object, dialect: Dialect) -> Enum | None:
        return None if value is None else self.enum(value)


class IntEnumValue(StrEnumValue):
    impl = Integer
    cache_ok = True


def required(name: str, *definition: Any, **options: Any) -> Column[Any]:
    return Column(name, *definition, nullable=False, **options)
