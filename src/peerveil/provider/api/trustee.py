"""What the trustee may call."""

import logging
from typing import Annotated

from fastapi import APIRouter, Query, Request, WebSocket

from peerveil.benchmarking.computation import BATCH_ANSWERS
from peerveil.errors import PeerveilError
from peerveil.identity.signed import Signed
from peerveil.model import Text
from peerveil.provider import status
from peerveil.provider.api.guards import check_trustee, guarded, provider_of, seat_of
from peerveil.provider.api.member import PeriodName
from peerveil.provider.computation.batch import BatchRunner
from peerveil.provider.store import periods, rosters
from peerveil.transport.failures import Failure
from peerveil.transport.member_api import Done
from peerveil.transport.server import LARGE_BODY, json_response
from peerveil.transport.trustee_api import RecoveredRelease, SubmissionPage, Verdict, Work

router = guarded("/v1/trustee", "trustee", check_trustee)
sockets = APIRouter(prefix="/v1/trustee")
_log = logging.getLogger("peerveil.provider")


@router.get("/work")
def list_work(request: Request) -> Work:
    return status.trustee_work(provider_of(request))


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
    socket: WebSocket,
    period: PeriodName,
    wait: Annotated[float, Query(ge=0, le=60)] = 0,
    answers: Annotated[int, Query(ge=1)] = BATCH_ANSWERS,
) -> None:
    try:
        await check_trustee(socket)
    except PeerveilError as error:
        failure = Failure.of(error)
        await socket.send_denial_response(json_response(failure.to_json(), failure.status))
        return
    runner = BatchRunner(provider_of(socket), period, answers)
    try:
        await socket.app.state.rendezvous.serve(socket, seat_of(socket), period, wait, runner.run)
    except PeerveilError as error:
        _log.warning("%s", error)
