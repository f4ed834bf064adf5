"""What the operator and the parties may call about jobs."""

import asyncio
import re
from typing import Annotated

from fastapi import Path, Query, Request

from peerveil.errors import InputError, LimitError
from peerveil.provider.api.agent import Hold
from peerveil.provider.api.guards import caller_of, check_member, check_operator, guarded, provider_of
from peerveil.provider.clustering import service
from peerveil.states import UNDER_WAY
from peerveil.transport.jobs_api import JOB_ID, JobList, JobStatus, JobView, NewJob, Withdrawal
from peerveil.transport.member_api import Done
from peerveil.transport.server import LARGE_BODY, MAX_BODY

JobId = Annotated[str, Path(pattern=JOB_ID)]


async def _check_length_and_member(request: Request) -> None:
    """The signature covers the body, so the job's limit must hold before the sender is known."""
    if "transfer-encoding" in request.headers:
        raise InputError("A message must state its length. Send it with Content-Length.")
    job, limit = request.path_params["job"], None
    if re.fullmatch(JOB_ID, job):
        limit = await provider_of(request).database.run(service.message_limit, job)
    if int(request.headers.get("content-length", 0)) > (limit := limit or MAX_BODY):
        raise LimitError(f"A message in this job has at most {limit:,} bytes. Check Peerveil's version.")
    await check_member(request)


operator = guarded("/v1/operator/jobs", "operator", check_operator)
party = guarded("/v1/jobs", "member", check_member)
sender = guarded("/v1/jobs", "member", _check_length_and_member)
routers = (operator, party, sender)


@operator.post("", max_body_size=LARGE_BODY)
def create_job(request: Request, wanted: NewJob) -> JobView:
    service.create(provider_of(request), wanted)
    return _view(request, None, wanted.spec.job)


@operator.get("")
def list_jobs(request: Request) -> JobList:
    with provider_of(request).database.snapshot() as connection:
        return service.list_jobs(connection, None)


@operator.post("/{job}/cancellation")
def cancel_job(request: Request, job: JobId) -> JobView:
    service.cancel(provider_of(request), None, job)
    return _view(request, None, job)


@party.get("")
def list_own_jobs(request: Request) -> JobList:
    with provider_of(request).database.snapshot() as connection:
        return service.list_jobs(connection, caller_of(request).member)


@party.get("/{job}")
def read_job(request: Request, job: JobId) -> JobView:
    return _view(request, caller_of(request).member, job)


@party.get("/{job}/turn")
async def read_job_status(
    request: Request, job: JobId, hold: Hold = 0, after: Annotated[int, Query(ge=0)] = 0
) -> JobStatus:
    """News is a round later than `after`, or the job's end."""
    provider, member = provider_of(request), caller_of(request).member
    status: JobStatus = await request.app.state.long_polls.hold(
        member,
        hold,
        lambda: provider.database.run(service.job_status, provider, member, job),
        lambda status: status.round > after or status.state not in UNDER_WAY,
    )
    return status


@party.post("/{job}/cancellation")
def leave_job(request: Request, job: JobId, leaving: Withdrawal) -> JobView:
    service.cancel(provider_of(request), caller_of(request).member, job, leaving.reason)
    return _view(request, caller_of(request).member, job)


@sender.put("/{job}/rounds/{round}", max_body_size=2**30)
async def send_job_message(request: Request, job: JobId, round: Annotated[int, Path(ge=0)]) -> Done:
    """The body is the party's message, as raw bytes. The one in round 0 joins the job."""
    provider, member = provider_of(request), caller_of(request).member
    await asyncio.to_thread(service.accept_message, provider, member, job, round, await request.body())
    return Done()


def _view(request: Request, member: str | None, job: str) -> JobView:
    with provider_of(request).database.snapshot() as connection:
        return service.view(connection, member, job)
