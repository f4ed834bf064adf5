"""One release's figures, and the exports."""

from collections.abc import Iterator
from itertools import chain
from typing import Annotated

from fastapi import Path, Request, Response
from sqlalchemy import Connection, select

from peerveil.benchmarking.protocols import protocol_of
from peerveil.benchmarking.release import Release
from peerveil.errors import NotFoundError, StateError
from peerveil.provider.api.guards import provider_of
from peerveil.provider.api.member import PeriodName
from peerveil.provider.exports import SHARE_HEADER, figure_rows, share_rows
from peerveil.provider.provider import Provider
from peerveil.provider.schema import rosters
from peerveil.provider.status import period_status
from peerveil.provider.store.periods import find_period
from peerveil.provider.store.releases import release_page
from peerveil.reports.margins import stated_figures
from peerveil.reports.shares import stated_shares
from peerveil.reports.statistics import HEADER
from peerveil.reports.words import protection_in_words
from peerveil.states import PeriodState, RosterState
from peerveil.transport.operator_api import PeriodStatus
from peerveil.web.downloads import Format, download
from peerveil.web.routing import console_router, show

router = console_router()
RosterId = Annotated[int, Path(ge=0, lt=2**31)]


@router.get("/releases/{roster}")
def figures_page(request: Request, roster: RosterId) -> Response:
    with provider_of(request).database.read() as connection:
        release = _release(connection, roster)
        programme = provider_of(request).programme(connection, release.programme)
    limited = protocol_of(programme).figure_set.ranked and not all(kpi.options for kpi in programme.kpis)
    return show(
        request,
        "release",
        roster=roster,
        release=release,
        programme=programme,
        stated=stated_figures(release, programme),
        shares=stated_shares(release),
        protection=release.protected and protection_in_words(limited),
    )


@router.get("/releases/{roster}/statistics.{form}")
def export_release(request: Request, roster: RosterId, form: Format) -> Response:
    with provider_of(request).database.read() as connection:
        release = _release(connection, roster)
        programme = provider_of(request).programme(connection, release.programme)
    rows = figure_rows([release], programme)
    return download(request, f"statistics-{release.period}-{roster}", form, HEADER, rows)


@router.get("/releases/{roster}/shares.{form}")
def export_shares_of_release(request: Request, roster: RosterId, form: Format) -> Response:
    with provider_of(request).database.read() as connection:
        release = _release(connection, roster)
    return download(request, f"shares-{release.period}-{roster}", form, SHARE_HEADER, share_rows([release]))


@router.get("/periods/{period}/shares.{form}")
def export_shares(request: Request, period: PeriodName, form: Format) -> Response:
    """Of the groups, and then of the cuts."""
    provider = provider_of(request)
    name = f"shares-{period}" + (
        "" if _exportable(provider, period).state == PeriodState.RELEASED else "-so-far"
    )
    releases = chain(_releases(provider, period, cuts=False), _releases(provider, period, cuts=True))
    return download(request, name, form, SHARE_HEADER, share_rows(releases))


@router.get("/periods/{period}/statistics.{form}")
def export_groups(request: Request, period: PeriodName, form: Format) -> Response:
    return _export(request, period, form, cuts=False)


@router.get("/periods/{period}/cuts.{form}")
def export_cuts(request: Request, period: PeriodName, form: Format) -> Response:
    return _export(request, period, form, cuts=True)


def _exportable(provider: Provider, period: str, cuts: bool = False) -> PeriodStatus:
    with provider.database.read() as connection:
        now = period_status(provider, connection, find_period(connection, period))
    if not (now.cuts_released if cuts else now.released):
        raise StateError(" ".join([f"{period} is {now.state}, and has no release to export.", *now.notes]))
    return now


def _export(request: Request, period: str, form: Format, cuts: bool) -> Response:
    provider = provider_of(request)
    now = _exportable(provider, period, cuts)
    name = f"{'cuts' if cuts else 'statistics'}-{period}"
    if now.state != PeriodState.RELEASED and (cuts or now.released < now.rosters):
        name += "-so-far"
    with provider.database.read() as connection:
        programme = provider.programme(connection, now.programme)
    return download(request, name, form, HEADER, figure_rows(_releases(provider, period, cuts), programme))


def _release(connection: Connection, roster: int) -> Release:
    signed = connection.scalar(select(rosters.c.release).filter_by(id=roster, state=RosterState.RELEASED))
    if signed is None:
        raise NotFoundError("There is no such release. Choose one on its period's page.")
    return Release.from_json(signed.body)


def _releases(provider: Provider, period: str, cuts: bool) -> Iterator[Release]:
    after: int | None = 0
    while after is not None:
        with provider.database.read() as connection:  # not held while a slow browser downloads
            page = release_page(connection, period, after, cuts)
        yield from (Release.from_json(signed.body) for signed in page.releases)
        after = page.after
