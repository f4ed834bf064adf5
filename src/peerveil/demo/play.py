"""Playing a scenario through the real protocol, and writing what came of it."""

import re
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

from rich.progress import Progress

from peerveil.authority.invitations import invite
from peerveil.benchmarking.protocols import protocol_of
from peerveil.demo.findings import RowFinding
from peerveil.demo.platform import LocalPlatform
from peerveil.demo.scenario import Scenario
from peerveil.errors import StateError
from peerveil.files import spare_inputs, write_private
from peerveil.member.agent import Agent
from peerveil.member.member import Member
from peerveil.member.pacing import Orchestration, Pacer, SleepRule, make_pacer
from peerveil.member.values import as_given
from peerveil.programme.calendar import Period
from peerveil.programme.programme import programme_toml
from peerveil.provider.client.archive import RemoteArchive
from peerveil.provider.exports import Kind, export_table
from peerveil.provider.folder import LAYOUT
from peerveil.reports.board import Board
from peerveil.reports.report import Report
from peerveil.reports.saving import is_report, report_paths, save_board_report, save_report
from peerveil.reports.statistics import HEADER, SHARE_HEADER
from peerveil.spreadsheets.member_list import Company
from peerveil.spreadsheets.writing import starts_with, write_table
from peerveil.states import PeriodState

_STATISTICS, _BOARD_REPORT = "statistics.csv", "board-report.html"
_RESULTS = ("programme.toml", "groups.csv", _STATISTICS)
_CUTS, _SHARES, _FINDINGS = "cuts.csv", "shares.csv", "findings.csv"
_OPTIONAL = {_CUTS: HEADER, _SHARES: SHARE_HEADER, _FINDINGS: RowFinding._fields}
"""The tables that only some demos write, with their headers."""
_REPORTS = 3
_MEMBERS_AT_ONCE, _AGENTS_AT_ONCE = 4, 100
_SLEEP_RULE = SleepRule(arrival_interval=4, tick=0.1)


class Play:
    def __init__(
        self, platform: LocalPlatform, scenario: Scenario, progress: Progress, orchestration: Orchestration
    ) -> None:
        self.platform, self.scenario, self._progress = platform, scenario, progress
        self._orchestration = orchestration
        self.members: dict[str, Member] = {}
        self.invitations: dict[str, str] = {}

    def run(self) -> None:
        self.enrol()
        for period, entries in self.scenario.periods.items():
            self.open(period)
            self.submit(period, entries)
            self.release(period)

    def enrol(self) -> None:
        """Lists and invites every company. Those that will submit join."""
        companies = self.scenario.companies
        task = self._progress.add_task("Forming peer groups", total=1)
        self.platform.operator.import_members(companies)
        self.invitations = {letter.id: letter.link for letter in invite(self.platform.authority, companies)}
        self._progress.advance(task)
        active = {member for answers in self.scenario.periods.values() for member in answers}
        active.update(self.scenario.early_answers)
        numbers = {company.id: number for number, company in enumerate(companies) if company.id in active}

        def join(member: str) -> None:
            folder = self.platform.folder / "members" / str(numbers[member])
            self.members[member] = Member.join(self.invitations.pop(member), folder)

        self.each("Members join", list(numbers), join)

    def open(self, period: str) -> None:
        self.platform.operator.open(period)
        self.platform.await_period(period, lambda status: not status.notes)

    def submit(self, period: str, entries: Mapping[str, Mapping[str, Decimal]]) -> None:
        def send(member: str) -> None:
            self.members[member].submit(as_given(self.scenario.programme, entries[member]), same_answers=True)

        self.each(f"{period}: members seal and submit", list(entries), send)

    def release(self, period: str) -> None:
        self.platform.operator.close(period)
        if protocol_of(self.scenario.programme).needs_agent:
            self._run_agents(period)
            self.platform.await_period(period, lambda status: status.state == PeriodState.RELEASED)
        else:
            task = self._progress.add_task(f"{period}: the provider and both trustees compute", total=None)
            status = self.platform.await_period(period, lambda status: status.state == PeriodState.RELEASED)
            self._progress.update(task, total=status.rosters or 1, completed=status.released)

    def open_next_period(self) -> tuple[str, str]:
        """The period, and the invitation of a newly listed company."""
        period = Period.parse(list(self.scenario.periods)[-1]).shifted(1).name
        self.open(period)
        self.submit(period, self.scenario.early_answers)
        visitor = [Company(secrets.token_hex(4), "Your Company", "", self.scenario.companies[0].criteria)]
        self.platform.operator.import_members(visitor)
        return period, invite(self.platform.authority, visitor)[0].link

    def _run_agents(self, period: str) -> None:
        """Each agent is a thread.

        They take turns roster by roster, so that a large table needs only so many.
        """
        operator = self.platform.operator
        self.platform.await_period(period, lambda status: 0 < status.rosters == len(operator.runs().runs))
        runs = operator.runs().runs
        place = {group.id: index for index, run in enumerate(runs) for group in run.groups}
        roster_of = {
            member.id: place[member.group.id] for member in operator.members().members if member.group
        }
        pacers: list[Pacer] = []

        def take_part(member: str) -> None:
            pacers.append(pacer := make_pacer(self._orchestration, _SLEEP_RULE, "127.0.0.1", 0))
            Agent(self.members[member], self.platform.folder, None, pacer).run(
                until=lambda status: status.settled == period
            )
            pacer.stop()

        in_turn = sorted(self.scenario.periods[period], key=roster_of.__getitem__)
        at_once = max(_AGENTS_AT_ONCE, *(run.expected for run in runs))
        try:
            self.each(f"{period}: agents run the rounds", in_turn, take_part, at_once)
        finally:
            for pacer in pacers:
                pacer.stop()

    def each[T](
        self, title: str, items: Sequence[T], act: Callable[[T], object], at_once: int = _MEMBERS_AT_ONCE
    ) -> None:
        task, pool = self._progress.add_task(title, total=len(items)), ThreadPoolExecutor(at_once)
        try:
            for _ in pool.map(act, items):
                self._progress.advance(task)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def write_results(self, out: Path) -> tuple[Report, list[Path]]:
        """One member's report, to show, and the files written."""
        period, answers = list(self.scenario.periods.items())[-1]
        archive = RemoteArchive(self.platform.folder / "provider")
        computed_in = {
            group.id: roster.name
            for roster in archive.released(period, cuts=False)
            for group in roster.groups
        }
        group_of = {
            member.id: computed_in.get(member.group.id)
            for member in self.platform.operator.members().members
            if member.group
        }
        written = [out / name for name in _RESULTS]
        write_private(written[0], programme_toml(self.scenario.programme).encode())
        write_table(
            written[1],
            ["id", "group"],
            ([company.id, group_of[company.id]] for company in self.scenario.companies),
        )
        written += _write_figures(archive, period, out)

        def completeness(member: str) -> int:
            return sum(len(played.get(member, ())) for played in self.scenario.periods.values())

        remove_earlier_reports(out)
        reports = []
        for member in _from_different_groups(sorted(answers, key=completeness, reverse=True), group_of):
            reports.append(self.members[member].report())
            stem = f"report-{len(reports)}-" + re.sub(r"[^\w-]+", "_", member)[:40]
            for path in report_paths(out, stem):
                save_report(reports[-1], path)
                written.append(path)
        return reports[0], written


def _write_figures(archive: RemoteArchive, period: str, out: Path) -> list[Path]:
    """The exports and the board's report. Returns the files that are not among `_RESULTS`."""
    export_table(archive, "statistics", [period]).write(out / _STATISTICS)
    written = []
    optional: list[tuple[Kind, str, object]] = [
        ("cuts", _CUTS, archive.released(period, cuts=True)),
        ("shares", _SHARES, archive.with_shares(period)),
    ]
    for kind, name, rosters in optional:
        if rosters:
            export_table(archive, kind, [period]).write(out / name)
            written.append(out / name)
        else:
            (out / name).unlink(missing_ok=True)  # an earlier demo's
    save_board_report(Board(archive, period), [out / _BOARD_REPORT])
    return [*written, out / _BOARD_REPORT]


def remove_earlier_reports(out: Path) -> None:
    """They are named after companies, so this demo's would not replace them."""
    for path in out.glob(f"report-[1-{_REPORTS}]-*"):
        if path in report_paths(out, path.stem) and path.is_file() and is_report(path):
            path.unlink()


def write_findings(out: Path, findings: Sequence[RowFinding]) -> list[Path]:
    if not findings:
        (out / _FINDINGS).unlink(missing_ok=True)  # an earlier demo's
        return []
    write_table(out / _FINDINGS, RowFinding._fields, findings)
    return [out / _FINDINGS]


def prepare_folder(out: Path, inputs: Iterable[Path]) -> None:
    """The results may replace an earlier demo's, and nothing else."""
    results = [out / name for name in _RESULTS]
    spare_inputs(inputs, [*results, *(out / name for name in _OPTIONAL), *out.glob("report-*")])
    found = list(filter(Path.exists, results))
    if found and (found != results or LAYOUT.found_in(out)):
        raise StateError(
            f"{found[0]} is not an earlier demo's, and would be overwritten. Give another --out."
        )
    for name, header in _OPTIONAL.items():
        # An export writes the same figures' tables. Findings are written even where nothing can be played.
        if (path := out / name).exists() and not (
            (found or name == _FINDINGS) and starts_with(header[:3], path)
        ):
            raise StateError(
                f"{path} is not an earlier demo's, and would be overwritten. Give another --out."
            )
    out.mkdir(parents=True, exist_ok=True)


def _from_different_groups(members: Iterable[str], group_of: Mapping[str, str | None]) -> list[str]:
    first_of_group: dict[str | None, str] = {}
    for member in members:
        first_of_group.setdefault(group_of[member], member)
    return list(first_of_group.values())[:_REPORTS]
