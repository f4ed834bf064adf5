"""What a member's agent may call."""

from typing import Annotated

from fastapi import Query, Request, Response

from peerveil.benchmarking.members.messages import Reply
from peerveil.model import Text
from peerveil.provider import notifications
from peerveil.provider.aggregation import runs, tasks
from peerveil.provider.api.guards import caller_of, check_member, guarded, provider_of
from peerveil.provider.api.member import PeriodName
from peerveil.transport.member_api import Done
from peerveil.transport.server import compressed_response
from peerveil.transport.tasks_api import HOLD_SECONDS, Address, TaskStatus

router = guarded("/v1", "member", check_member)
Hold = Annotated[float, Query(ge=0, le=HOLD_SECONDS, description="Seconds to hold the request for news.")]


@router.get("/turn", response_model=TaskStatus)
async def read_task_status(request: Request, hold: Hold = 0, seen: Text = "") -> Response:
    """News is a task, or a state other than `seen`: the open and the settled period, with a dot between."""
    provider, member = provider_of(request), caller_of(request).member
    status: TaskStatus = await request.app.state.long_polls.hold(
        member,
        hold,
        lambda: provider.database.run(tasks.task_status, provider, member),
        lambda status: status.task is not None or status.state != seen,
    )
    return compressed_response(request, status.to_json())


@router.put("/periods/{period}/reply", max_body_size=2**20)
def reply_to_round(request: Request, period: PeriodName, reply: Reply) -> Done:
    caller = caller_of(request)
    runs.accept_reply(provider_of(request), caller.member, caller.holder, period, reply)
    return Done()


@router.put("/profile/address")
def set_address(request: Request, address: Address) -> Done:
    notifications.set_address(provider_of(request), caller_of(request).member, address.url)
    return Done()
