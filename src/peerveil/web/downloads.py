"""Tables as downloads, in bounded memory however long they are."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from peerveil.spreadsheets.writing import csv_bytes, xlsx_chunks
from peerveil.web.rendering import security_headers

Format = Literal["csv", "xlsx"]
Rows = Iterable[Sequence[object]]
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_BATCH = 1000


def download(request: Request, name: str, form: Format, header: Sequence[str], rows: Rows) -> Response:
    """`name` goes into a header, so it must not come from a user."""
    write, media_type = (_csv, "text/csv") if form == "csv" else (xlsx_chunks, _XLSX)
    headers = security_headers() | {"Content-Disposition": f'attachment; filename="{name}.{form}"'}
    return StreamingResponse(write(header, rows), headers=headers, media_type=media_type)


def _csv(header: Sequence[str], rows: Rows) -> Iterator[bytes]:
    head, remaining = csv_bytes(header, []), iter(rows)
    yield BOM_UTF8 + head  # for Excel, since a later row may not be ASCII
    while batch := list(islice(remaining, _BATCH)):
        yield csv_bytes(header, batch).removeprefix(BOM_UTF8).removeprefix(head)
