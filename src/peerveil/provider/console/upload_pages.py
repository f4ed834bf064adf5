"""Uploading a member list."""

import logging
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from fastapi import Form, Request, Response, UploadFile

from peerveil.errors import InputError, PeerveilError
from peerveil.model import Text
from peerveil.provider.api.guards import provider_of
from peerveil.provider.client.operator import as_listed
from peerveil.provider.store import members
from peerveil.spreadsheets.limits import MAX_BYTES
from peerveil.spreadsheets.member_list import read_member_list
from peerveil.spreadsheets.reader import ReadOptions
from peerveil.web.routing import console_router, counted, done, link, session_of, show, show_error

router = console_router()
RowNumber = Annotated[int | None, Form(ge=1)]
_READING_OPTION = re.compile(r"--(sheet|header-row|last-row|decimal|percent|blank|encoding)\b")


@router.get("/members/upload")
def upload_page(request: Request) -> Response:
    with provider_of(request).database.read() as connection:
        criteria = provider_of(request).current_programme(connection).criteria
    return show(request, "upload", criteria=criteria, options=ReadOptions())


# Above the reader's limit, so that the reader is the one to explain it.
@router.post("/members/upload/list", max_body_size=2 * MAX_BYTES)
def upload(
    request: Request,
    file: UploadFile,
    sheet: Annotated[Text | None, Form()] = None,
    header_row: RowNumber = None,
    last_row: RowNumber = None,
    decimal: Annotated[Literal["point", "comma"] | None, Form()] = None,
    percent: Annotated[Literal["points", "fraction"] | None, Form()] = None,
    blank: Annotated[Text | None, Form()] = None,
    encoding: Annotated[Text | None, Form()] = None,
) -> Response:
    provider = provider_of(request)
    options = ReadOptions(sheet, decimal, header_row, encoding, [blank] if blank else [], percent, last_row)
    with provider.database.read() as connection:
        criteria = provider.current_programme(connection).criteria
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "list")
        with path.open("wb") as copy:
            shutil.copyfileobj(file.file, copy)
        try:
            with _remarks_on(path) as remarks:
                companies = read_member_list(path, criteria, options)
            imported = members.import_members(
                provider, [as_listed(company) for company in companies], session_of(request).actor
            )
        except PeerveilError as error:
            reworded = _in_the_forms_words(error, path, file.filename or "The file")
            return show_error(request, "upload", reworded, criteria=criteria, options=options)
    summary = (
        f"Added {counted(imported.added, 'member')} and updated {imported.updated:,}. "
        f"The list has {counted(imported.groups, 'group')}."
    )
    return done(request, " ".join([summary, *remarks]), link("/members"))


def _in_the_forms_words(error: PeerveilError, path: Path, name: str) -> PeerveilError:
    """The reader speaks of the copy that it read, and of the command's options."""
    if not isinstance(error, InputError):
        return error
    text = _READING_OPTION.sub(lambda option: f"“{option[1].replace('-', ' ').capitalize()}”", str(error))
    return InputError(f"Nothing was imported. {text.replace(str(path), name)}")


@contextmanager
def _remarks_on(path: Path) -> Iterator[list[str]]:
    """The reader logs the rows that it leaves out, and the operator does not see the server's log."""
    remarks: list[str] = []
    prefix, log = f"{path}: ", logging.getLogger("peerveil.spreadsheets")

    def keep(record: logging.LogRecord) -> bool:
        if (message := record.getMessage()).startswith(prefix):
            remarks.append(message.removeprefix(prefix).capitalize())
        return True

    log.addFilter(keep)
    try:
        yield remarks
    finally:
        log.removeFilter(keep)
