"""What the trustee may call."""

import asyncio
import logging
from typing import Annotated

from fastapi import APIRouter, Query, Request, WebSocket

from peerveil.benchmarking.computation import BATCH_ANSWERS
from peerveil.errors import PeerveilError
from peerveil.identity.revocation import Revocations
from peerveil.identity.signed import Signed
from peerveil.model import Text
from peerveil.provider import status
from peerveil.provider.api.guards import check_trustee, guarded, provider_of
from peerveil.provider.api.member import Digest, PeriodName
from peerveil.provider.computation.batch import LEASE, BatchRunner
from peerveil.provider.store import periods, publications, rosters
from peerveil.transport.authority_api import PeriodNames
from peerveil.transport.failures import Failure
from peerveil.transport.member_api import Done
from peerveil.transport.server import LARGE_BODY, json_response
from peerveil.transport.trustee_api import RecoveredRelease, SubmissionPage, Verdict, Work
from peerveil.transport.websocket_server import serve_channel

router = guarded("/v1/trustee", "trustee", check_trustee)
sockets = APIRouter(prefix="/v1/trustee")
_log = logging.getLogger("peerveil.provider")


@router.get("/work")
def list_work(request: Request, worker: bool = True) -> Work:
    """The operator is shown when a `worker` last asked."""
    return status.trustee_work(provider_of(request), worker)


@router.post("/programmes", max_body_size=LARGE_BODY)
def publish_programme(request: Request, approval: Signed) -> Done:
    publications.accept_programme(provider_of(request), approval)
    return Done()


@router.get("/programmes/{digest}/periods")
def list_periods_of_programme(request: Request, digest: Digest) -> PeriodNames:
    with provider_of(request).database.read() as connection:
        opened = periods.all_periods(connection)
    return PeriodNames(periods=tuple(period.name for period in opened if period.programme == digest))


@router.post("/revocations")
def publish_revocations(request: Request, revocations: Revocations) -> Done:
    publications.accept_revocations(provider_of(request), revocations)
    return Done()


@router.put("/periods/{period}/opening")
def give_period_keys(request: Request, period: PeriodName, keys: Signed) -> Done:
    periods.accept_period_keys(provider_of(request), period, keys)
    return Done()


@router.get("/periods/{period}/submissions")
def read_submissions(request: Request, period: PeriodName, after: Text = "") -> SubmissionPage:
    with provider_of(request).database.read() as connection:
        return rosters.submission_page(connection, period, after)


@router.put("/periods/{period}/verdict", max_body_size=LARGE_BODY)
def give_verdict(request: Request, period: PeriodName, verdict: Verdict) -> Done:
    """Name the submissions that fail the trustee's checks. The provider then forms the rosters."""
    rosters.accept_verdict(provider_of(request), period, verdict)
    return Done()


@router.post("/periods/{period}/releases", max_body_size=LARGE_BODY)
def hand_back_release(request: Request, period: PeriodName, recovered: RecoveredRelease) -> Done:
    rosters.recover_release(provider_of(request), period, recovered)
    return Done()


@sockets.websocket("/periods/{period}/computation")
async def compute(
    socket: WebSocket, period: PeriodName, answers: Annotated[int, Query(ge=1)] = BATCH_ANSWERS
) -> None:
    try:
        await check_trustee(socket)
    except PeerveilError as error:
        failure = Failure.of(error)
        await socket.send_denial_response(json_response(failure.to_json(), failure.status))
        return
    runner = BatchRunner(provider_of(socket), period, answers)
    computing = asyncio.create_task(serve_channel(socket, runner.run))
    try:
        while not (await asyncio.wait([computing], timeout=LEASE.total_seconds() / 3))[0]:
            await asyncio.to_thread(runner.renew)
        await computing
    except PeerveilError as error:
        _log.warning("%s", error)
    finally:
        computing.cancel()
