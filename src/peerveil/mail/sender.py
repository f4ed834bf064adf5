"""Emptying the outbox, to the SMTP server or into files.

A mail is marked as sent only after it has left. So a kill loses none, and sends at most one twice.
"""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
lazy import smtplib

from sqlalchemy import Connection, Executable, bindparam, delete, update

from peerveil.errors import InputError, PeerveilError, UnavailableError, VerificationError
from peerveil.files import write_private
from peerveil.mail.message import Mailbox, ascii_address, compose
from peerveil.mail.outbox import Mail
from peerveil.mail.schema import MailState, tables
from peerveil.mail.service import MailService
from peerveil.mail.smtp import SmtpServer, connected, reply_in_words, stored_server
from peerveil.storage.records import fetch_first, select_fields

MAX_ATTEMPTS = 80  # three days, at `_next_try`'s pace
KEPT = timedelta(days=180)
_LOOK_SECONDS, _PASS_SECONDS, _MAILS_PER_CONNECTION = 2, 10, 100
_CLOSING, _SIGN_IN_FIRST = 421, 530
IsOutdated = Callable[[Connection, Mail], bool]
"""Asked just before a mail leaves. One that is outdated is dropped."""
_log = logging.getLogger("peerveil.mail")


def mail_folder(service: MailService) -> Path:
    return service.folder / "mail"


@asynccontextmanager
async def sending(service: MailService, is_outdated: IsOutdated | None = None) -> AsyncIterator[None]:
    stop = threading.Event()

    def run() -> None:
        more = False
        while not stop.wait(0 if more else _LOOK_SECONDS):
            more = False
            try:
                more = send_due(service, is_outdated, stop)
            except (PeerveilError, OSError) as error:
                _log.warning("Mail waits: %s", error)
            except Exception:  # later mails must still leave
                _log.exception("Sending mail failed.")

    thread = threading.Thread(target=run, name="mail", daemon=True)  # a silent server holds up no shutdown
    thread.start()
    try:
        yield
    finally:
        stop.set()
        await asyncio.to_thread(thread.join, 3)


def send_due(
    service: MailService, is_outdated: IsOutdated | None = None, stop: threading.Event | None = None
) -> bool:
    """Sends some of the mails that are due, and says whether to call again at once."""
    with service.database.read() as connection:
        if not _next_due(service, connection):
            return False
        server = stored_server(service, connection)
    if server and server.due_at and service.clock() < server.due_at:
        return False
    with service.database.lock("outbox"):
        if server:
            _send(service, server, _due(service, is_outdated, stop))
        else:
            _write(service, _due(service, is_outdated, stop))
    outbox = tables(service.role).outbox
    with service.database.write(own_rows_only=True) as connection:
        gone = outbox.c.state.in_([MailState.SENT, MailState.WRITTEN, MailState.GIVEN_UP])
        connection.execute(delete(outbox).where(gone, outbox.c.due_at < service.clock() - KEPT))
    return True


def _next_due(service: MailService, connection: Connection) -> Mail | None:
    return fetch_first(connection, Mail, _first_due(service.role), {"now": service.clock()})


@cache
def _first_due(role: str) -> Executable:
    outbox = tables(role).outbox
    due = outbox.c.state == MailState.WAITING, outbox.c.due_at <= bindparam("now")
    return select_fields(Mail, outbox).where(*due).order_by(outbox.c.due_at).limit(1)


def _due(
    service: MailService, is_outdated: IsOutdated | None, stop: threading.Event | None
) -> Iterator[Mail]:
    until = time.monotonic() + _PASS_SECONDS
    for _ in range(_MAILS_PER_CONNECTION):
        with service.database.read() as connection:
            mail = _next_due(service, connection)
            outdated = mail and is_outdated and is_outdated(connection, mail)
        if mail is None or time.monotonic() > until or (stop and stop.is_set()):
            return
        if outdated:
            with service.database.write(own_rows_only=True, durable=False) as connection:
                connection.execute(
                    delete(tables(service.role).outbox).filter_by(id=mail.id, token=mail.token)
                )
        else:
            yield mail


def _write(service: MailService, mails: Iterator[Mail]) -> None:
    for mail in mails:
        if message := _composed(service, mail, None):
            name = f"{mail.posted_at:%Y-%m-%d}-{mail.kind}-{mail.token[:12]}.eml"
            write_private(mail_folder(service) / name, message)
            _mark(service, mail, MailState.WRITTEN)


def _send(service: MailService, server: SmtpServer, mails: Iterator[Mail]) -> None:
    """A fault of the server's is no mail's, so all of them wait for as long as it lasts."""
    state: dict[str, object] = {"problem": None, "due_at": None, "attempts": 0}
    attempts = server.attempts
    try:
        with connected(service, server) as smtp:
            for mail in mails:
                if message := _composed(service, mail, Mailbox(server.sender_name, server.sender)):
                    _hand_over(service, smtp, server, mail, message)
                    attempts = 0
    except UnavailableError as error:
        state = {"problem": str(error), "due_at": _next_try(service, attempts), "attempts": attempts + 1}
        _log.warning("Mail waits: %s", error)
    with service.database.write(own_rows_only=True) as connection:
        if stored_server(service, connection) == server:  # new settings start afresh
            connection.execute(update(tables(service.role).server).values(state))


def _hand_over(
    service: MailService, smtp: smtplib.SMTP, server: SmtpServer, mail: Mail, message: bytes
) -> None:
    again = MailState.WAITING if mail.attempts + 1 < MAX_ATTEMPTS else MailState.FAILED
    # Noted first, so that a mail whose fate stays unknown is not sent over and over, or ahead of the others.
    _mark(service, mail, again, "The server has not confirmed it.")
    text: bytes | str
    try:
        smtp.sendmail(ascii_address(server.sender), [ascii_address(mail.address)], message)
    except smtplib.SMTPRecipientsRefused as error:
        [(code, text)] = error.recipients.values()
    except smtplib.SMTPDataError as error:
        code, text = error.smtp_code, error.smtp_error
    except smtplib.SMTPSenderRefused:
        _leave_as_it_was(service, mail)
        raise
    else:
        return _mark(service, mail, MailState.SENT)
    if code == _SIGN_IN_FIRST:
        _leave_as_it_was(service, mail)
        raise smtplib.SMTPAuthenticationError(code, text)
    _mark(
        service,
        mail,
        MailState.FAILED if code >= 500 else again,
        f"The server said: {reply_in_words(code, text)}",
    )
    if code == _CLOSING:
        raise smtplib.SMTPResponseException(code, text)
    return None


def _composed(service: MailService, mail: Mail, sender: Mailbox | None) -> bytes | None:
    try:
        to = Mailbox(mail.name, mail.address)
        return compose(sender, to, *mail.read(service), mail.token, service.clock())
    except InputError as error:
        _mark(service, mail, MailState.FAILED, str(error))
    except VerificationError:
        _mark(service, mail, MailState.FAILED, "It was queued under a key that is lost. Send a new one.")
    return None


def _mark(service: MailService, mail: Mail, state: MailState, problem: str | None = None) -> None:
    due_at = _next_try(service, mail.attempts) if state == MailState.WAITING else service.clock()
    changes = {"state": state, "problem": problem, "attempts": mail.attempts + 1, "due_at": due_at}
    _update(service, mail, changes if problem else changes | {"content": None})


def _leave_as_it_was(service: MailService, mail: Mail) -> None:
    _update(service, mail, {name: getattr(mail, name) for name in ("state", "problem", "attempts", "due_at")})


def _update(service: MailService, mail: Mail, changes: Mapping[str, object]) -> None:
    with service.database.write(own_rows_only=True, durable=False) as connection:
        connection.execute(_changing(service.role), {"its_id": mail.id, "its_token": mail.token, **changes})


@cache
def _changing(role: str) -> Executable:
    return update(tables(role).outbox).filter_by(id=bindparam("its_id"), token=bindparam("its_token"))


def _next_try(service: MailService, attempts: int) -> datetime:
    """After a minute, then twice as long each time, up to an hour."""
    return service.clock() + timedelta(minutes=min(2 ** min(attempts, 6), 60))
