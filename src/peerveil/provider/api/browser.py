"""Signed calls that only the pages need."""

from fastapi import Request, Response

from peerveil.groups.criterion import Criterion
from peerveil.model import Model
from peerveil.provider.api.guards import caller_of, check_member, guarded, provider_of
from peerveil.provider.api.member import PeriodName
from peerveil.provider.store.members import profile
from peerveil.provider.store.periods import find_period
from peerveil.spreadsheets.template import template_bytes
from peerveil.states import PeriodState

router = guarded("/v1", "member", check_member)
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


class DeclaredCriteria(Model):
    criteria: tuple[Criterion, ...]


@router.get("/criteria")
def list_criteria(request: Request) -> DeclaredCriteria:
    """What groups are formed on now."""
    provider = provider_of(request)
    with provider.database.read() as connection:
        return DeclaredCriteria(criteria=provider.current_programme(connection).criteria)


@router.get("/periods/{period}/template", response_class=Response)
def read_template(request: Request, period: PeriodName) -> Response:
    """The open period's empty xlsx workbook."""
    provider = provider_of(request)
    with provider.database.read() as connection:
        programme = provider.programme(
            connection, find_period(connection, period, PeriodState.OPEN).programme
        )
        company = profile(connection, caller_of(request).member).company
    return Response(template_bytes(programme, period, company), media_type=_XLSX)
