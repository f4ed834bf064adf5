"""`peerveil provider`: the figures as tables, and the board's report."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from peerveil.cli.output import say
from peerveil.cli.provider.commands import FOLDER, Folder, commands, open_operator
from peerveil.errors import InputError, StateError
from peerveil.states import PeriodState
from peerveil.wording import counted
lazy from peerveil.files import check_replaceable
lazy from peerveil.programme.calendar import Period
lazy from peerveil.provider.client.archive import RemoteArchive
lazy from peerveil.provider.exports import HEADERS, Kind, export_table
lazy from peerveil.reports.archive import Archive
lazy from peerveil.reports.board import Board
lazy from peerveil.reports.saving import report_paths, save_board_report
lazy from peerveil.reports.words import why_no_cuts
lazy from peerveil.spreadsheets.writing import is_table_of
lazy from peerveil.transport.operator_api import PeriodStatus

PeriodArgument = Annotated[str | None, typer.Argument(help="By default the latest that is released.")]


class _Output(NamedTuple):
    what: str
    option: str
    path: Path


@commands.command()
def report(
    period: PeriodArgument = None,
    out: Annotated[
        Path | None, typer.Option(help="An .html or .xlsx file. By default both, as board-report-PERIOD.")
    ] = None,
    folder: Folder = FOLDER,
) -> None:
    """Write the board's report: turnout, each KPI for all members, by cut and by group, and trends."""
    status = _with_release(folder, period)
    board = Board(RemoteArchive(folder), status.name)
    paths = [out] if out else report_paths(Path(), board.file_stem)
    save_board_report(board, paths)
    say(f"Wrote {' and '.join(map(str, paths))}.")
    if status.state != PeriodState.RELEASED:
        say(f"The report is provisional, since {status.name} is still being computed.", *status.notes)


@commands.command()
def export(
    period: PeriodArgument = None,
    all_periods: Annotated[bool, typer.Option("--all", help="Every period that has a release.")] = False,
    out: Annotated[Path, typer.Option(help="The CSV or xlsx file to write.")] = Path("statistics.csv"),
    cuts_out: Annotated[
        Path | None,
        typer.Option(
            help="The same for the cuts. By default cuts.csv beside statistics.csv, or NAME-cuts.csv."
        ),
    ] = None,
    shares_out: Annotated[
        Path | None,
        typer.Option(help="For the shares of choices. By default shares.csv, or NAME-shares.csv."),
    ] = None,
    folder: Folder = FOLDER,
) -> None:
    """Write a period's figures, a row for each group and KPI. Cuts and choices get a file each."""
    if period and all_periods:
        raise InputError(f"Give either {period[:40]} or --all.")
    periods = _all_with_release(folder) if all_periods else [_with_release(folder, period)]
    archive, names = RemoteArchive(folder), [each.name for each in periods]
    outputs: dict[Kind, _Output] = {
        "statistics": _Output("groups", "--out", out),
        "cuts": _Output("cuts", "--cuts-out", cuts_out or _beside(out, "cuts")),
        "shares": _Output("shares", "--shares-out", shares_out or _beside(out, "shares")),
    }
    # Cuts get their file before any is released, so that no earlier period's stays beside this one.
    has = {"cuts": any(each.cuts for each in periods), "shares": any(map(archive.with_shares, names))}
    written = {kind: output for kind, output in outputs.items() if has.get(kind, True)}
    _check_writable(written)
    for kind, output in written.items():
        export_table(archive, kind, names).write(output.path)
    for status in periods:
        _say_written(archive, status, outputs)
    if "shares" in written:
        say(f"Wrote the shares of the choices to {outputs['shares'].path}.")
    _remove_earlier(outputs, [output.path for output in written.values()])


def _beside(out: Path, kind: Kind) -> Path:
    """Named after `out`, so that exports to two files replace nothing of each other's."""
    name = kind if out.stem == "statistics" else f"{out.stem}-{kind}"
    return out.parent / f"{name}.{'xlsx' if out.suffix.lower() == '.xlsx' else 'csv'}"


def _with_release(folder: Path, period: str | None) -> PeriodStatus:
    operator = open_operator(folder)
    status = operator.period(period or operator.latest_period(PeriodState.RELEASED))
    if not status.released:
        said = [f"{status.name} is {status.state}, and has no release to export.", *status.notes]
        if others := [each.name for each in operator.status().periods if each.released]:
            said.append(f"Name a period that has one, such as {others[-1]}.")
        raise StateError(" ".join(said))
    return status


def _all_with_release(folder: Path) -> list[PeriodStatus]:
    """Oldest first, which need not be the order in which they opened."""
    periods = [each for each in open_operator(folder).status().periods if each.released]
    if not periods:
        raise StateError("No period has a release to export. `peerveil provider status` shows them all.")
    return sorted(periods, key=lambda each: Period.parse(each.name))


def _check_writable(outputs: Mapping[Kind, _Output]) -> None:
    """Before anything is written."""
    for one, other in combinations(outputs.values(), 2):
        if one.path.resolve() == other.path.resolve():
            raise InputError(
                f"The {one.what} and the {other.what} would both go to {one.path}. "
                f"Give another {one.option} or {other.option}."
            )
    for kind, output in outputs.items():
        check_replaceable(output.path, partial(is_table_of, HEADERS[kind]), output.option)


def _say_written(archive: Archive, status: PeriodStatus, outputs: Mapping[Kind, _Output]) -> None:
    name = status.name
    groups, cuts = archive.released(name, cuts=False), archive.released(name, cuts=True)
    releases = counted(status.rosters, "release")
    say(f"Wrote {len(groups):,} of {releases} of {name} to {outputs['statistics'].path}.")
    if status.cuts:
        say(f"Wrote {len(cuts):,} of {counted(status.cuts, 'cut')} to {outputs['cuts'].path}.")
        if len(cuts) < status.cuts:
            say(*status.notes)
    else:
        [first] = archive.releases([groups[0].id])
        say(f"{name} has no cuts, since {why_no_cuts(archive.programmes[name], first.head.protected)}.")


def _remove_earlier(outputs: Mapping[Kind, _Output], written: Sequence[Path]) -> None:
    for kind, (_, _, path) in outputs.items():
        if path.is_file() and not any(map(path.samefile, written)) and is_table_of(HEADERS[kind], path):
            path.unlink()
            say(f"Removed {path}, which was of an earlier export.")
