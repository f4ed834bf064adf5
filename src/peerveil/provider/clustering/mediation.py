"""The mediator's step, on a thread of its own and outside any transaction.

The step is pure and only its first result is stored, so two processes may take it at once.
"""

import logging
import threading
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import bindparam, select, update

from peerveil.clustering.spec import JobSpec, Method
from peerveil.errors import PeerveilError, ProtocolError, UnavailableError, VerificationError
from peerveil.identity.attestation import check_attestation
from peerveil.provider.clustering.schema import jobs, parties
from peerveil.provider.clustering.service import JobRecord, advance, end
from peerveil.provider.provider import Provider
from peerveil.provider.store.leases import Lease
from peerveil.reasons import Cause, Reason
from peerveil.states import JobState
from peerveil.storage.records import fetch_first, select_fields
lazy from peerveil.clustering.mediator import MediatorState, step
lazy from peerveil.clustering.messages import Advertisement, key_statement

_log = logging.getLogger("peerveil.provider")


@dataclass(frozen=True, slots=True)
class _Step:
    spec: bytes
    mediator: bytes


def start_mediation(provider: Provider, job: JobRecord, lease: Lease) -> None:
    def mediate() -> None:
        try:
            with closing(lease):
                _take_step_or_fail(provider, job)
        except UnavailableError as error:  # the step is taken again
            _log.warning("%s", error)

    threading.Thread(target=mediate, name=f"job {job.id}", daemon=True).start()


def _take_step_or_fail(provider: Provider, job: JobRecord) -> None:
    try:
        _take_step(provider, job)
    except UnavailableError:
        raise
    except PeerveilError as error:
        _fail(provider, job, Reason.of(Cause.ERROR, error))
    except Exception:
        _log.exception("The mediator failed in job %s.", job.id)
        _fail(provider, job, Reason.of(Cause.MEDIATOR_FAULT))


def _take_step(provider: Provider, job: JobRecord) -> None:
    with provider.database.snapshot() as connection:
        this = (jobs.c.id == job.id) & (jobs.c.round == job.round) & (jobs.c.state == job.state)
        stored = fetch_first(connection, _Step, select_fields(_Step, jobs).where(this))
        if stored is None:
            return
        sent = connection.execute(select(parties.c.member, parties.c.message).where(parties.c.job == job.id))
        messages = {party: message for party, message in sent if message is not None}
    spec = JobSpec.from_json(stored.spec)
    state, replies = step(spec, MediatorState.from_json(stored.mediator), messages)
    if job.round == 0 and spec.method is not Method.LOCAL:
        _check_keys(provider, spec, messages)

    with provider.database.write() as connection:
        if state.finished:
            if not end(provider, connection, job, JobState.FINISHED):
                return
        elif advance(connection, job, JobState.RUNNING, mediator=state.to_json()):
            provider.signal(connection, spec.parties)
        else:
            return
        deadline = provider.clock() + timedelta(seconds=provider.settings.round_seconds)
        connection.execute(
            update(jobs)
            .where(jobs.c.id == job.id)
            .values(round=state.round, deadline=deadline, attempts=0, lease=None)
        )
        connection.execute(
            update(parties)
            .where(parties.c.job == job.id, parties.c.member == bindparam("party"))
            .values(awaited=not state.finished, message=None),
            [{"party": party, "reply": reply} for party, reply in replies.items()],
        )


def _check_keys(provider: Provider, spec: JobSpec, messages: Mapping[str, bytes]) -> None:
    """Each party checks these too, but then the one named would be the one who noticed and left."""
    digest = spec.digest
    for party, message in messages.items():
        advert = Advertisement.from_json(message[1:])
        statement = key_statement(digest, party, advert.mask_key, advert.paillier_key)
        try:
            check_attestation(provider.trust, party, statement, advert.signature)
        except VerificationError:
            raise ProtocolError(f"{party!r} sent keys that are not its own, so the job ends.") from None


def _fail(provider: Provider, job: JobRecord, note: Reason) -> None:
    with provider.database.write() as connection:
        end(provider, connection, job, JobState.FAILED, note)
