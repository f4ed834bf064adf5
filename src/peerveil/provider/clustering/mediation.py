"""The mediator's step, on a thread of its own and outside any transaction.

The step is pure and only its first result is stored, so two processes may take it at once.
"""

import logging
import threading
from collections.abc import Mapping
from datetime import timedelta

from sqlalchemy import ColumnElement, bindparam, select, update

from peerveil.clustering.spec import JobSpec, Method
from peerveil.errors import PeerveilError, ProtocolError, UnavailableError, VerificationError
from peerveil.identity.attestation import check_attestation
from peerveil.provider.clustering.schema import jobs, parties
from peerveil.provider.clustering.service import end
from peerveil.provider.provider import Provider

FAULT = "The mediator failed, so the job ends. The operator can find the cause in the provider's log."
_steps: set[tuple[str, int]] = set()
_log = logging.getLogger("peerveil.provider")


def is_mediating(job: str, round_: int) -> bool:
    """In this process."""
    return (job, round_) in _steps


def start_mediation(provider: Provider, job: str, round_: int) -> None:
    def mediate() -> None:
        try:
            _take_step(provider, job, round_)
        except UnavailableError as error:  # the lease runs out, and the step is taken again
            _log.warning("%s", error)
        except PeerveilError as error:
            _fail(provider, job, round_, str(error))
        except Exception:
            _log.exception("The mediator failed in job %s.", job)
            _fail(provider, job, round_, FAULT)
        finally:
            _steps.discard((job, round_))

    _steps.add((job, round_))
    threading.Thread(target=mediate, name=f"job {job}", daemon=True).start()


def _take_step(provider: Provider, job: str, round_: int) -> None:
    from peerveil.clustering.mediator import MediatorState, step  # Numba is slow to load

    with provider.database.snapshot() as connection:
        stored = connection.execute(select(jobs.c.spec, jobs.c.mediator).where(_due(job, round_))).first()
        if stored is None:
            return
        sent = connection.execute(select(parties.c.member, parties.c.message).where(parties.c.job == job))
        messages = {party: message for party, message in sent if message is not None}
    spec = JobSpec.from_json(stored.spec)
    state, replies = step(spec, MediatorState.from_json(stored.mediator), messages)
    if round_ == 0 and spec.method is not Method.LOCAL:
        _check_keys(provider, spec, messages)

    with provider.database.write() as connection:
        going_on = update(jobs).values(state="running", round=state.round, mediator=state.to_json())
        if not connection.execute(going_on.where(_due(job, round_))).rowcount:
            return
        if state.finished:
            end(provider, connection, job, "finished")
        else:
            provider.signal(connection, spec.parties)
        deadline = provider.clock() + timedelta(seconds=provider.settings.round_seconds)
        connection.execute(update(jobs).where(jobs.c.id == job).values(deadline=deadline, attempts=0))
        connection.execute(
            update(parties)
            .where(parties.c.job == job, parties.c.member == bindparam("party"))
            .values(awaited=not state.finished, message=None),
            [{"party": party, "reply": reply} for party, reply in replies.items()],
        )


def _check_keys(provider: Provider, spec: JobSpec, messages: Mapping[str, bytes]) -> None:
    """Each party checks these too, but then the one named would be the one who noticed and left."""
    from peerveil.clustering.messages import Advertisement, key_statement

    digest = spec.digest
    for party, message in messages.items():
        advert = Advertisement.from_json(message[1:])
        statement = key_statement(digest, party, advert.mask_key, advert.paillier_key)
        try:
            check_attestation(provider.trust, party, statement, advert.signature)
        except VerificationError:
            raise ProtocolError(f"{party!r} sent keys that are not its own, so the job ends.") from None


def _fail(provider: Provider, job: str, round_: int, note: str) -> None:
    with provider.database.write() as connection:
        if connection.scalar(select(jobs.c.id).where(_due(job, round_))):
            end(provider, connection, job, "failed", note)


def _due(job: str, round_: int) -> ColumnElement[bool]:
    return (jobs.c.id == job) & (jobs.c.round == round_) & (jobs.c.state == "mediating")
