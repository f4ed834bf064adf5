"""`peerveil demo`."""

import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal
lazy import secrets
lazy import time
lazy from tempfile import TemporaryDirectory

import typer
lazy from rich.console import Console
lazy from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from peerveil.cli.app import app
from peerveil.cli.member.agent import Orchestration
from peerveil.cli.options import Reading, names, reads_table
from peerveil.cli.output import say, say_report, say_table
from peerveil.clock import system_clock
from peerveil.errors import InputError
lazy from peerveil.benchmarking.release import Release
lazy from peerveil.demo.association import generate_association
lazy from peerveil.demo.from_table import scenario_from_table
lazy from peerveil.demo.platform import LocalPlatform
lazy from peerveil.demo.play import Play, prepare_folder
lazy from peerveil.provider.client.accounts import set_password
lazy from peerveil.provider.client.operator import Operator
lazy from peerveil.reports.report import Report


@app.command()
@reads_table
def demo(
    options: Reading,
    table: Annotated[Path | None, typer.Argument(help="Your own table, one row per company.")] = None,
    id_column: Annotated[
        str | None, typer.Option("--id", metavar="COL", help="The column that names each company.")
    ] = None,
    criteria: Annotated[str, typer.Option(metavar="A,B", help="The columns that groups are formed on.")] = "",
    cuts: Annotated[
        str,
        typer.Option(metavar="A,B", help="Those of them to release cuts for, beside all members."),
    ] = "",
    kpis: Annotated[str, typer.Option(metavar="X,Y", help="The columns to benchmark.")] = "",
    lower: Annotated[str, typer.Option(metavar="X,Y", help="Those of them for which lower is better.")] = "",
    min_size: Annotated[
        int, typer.Option(metavar="N", max=500, help="The smallest group, for a table.")
    ] = 25,
    protocol: Annotated[
        Literal["trustee", "members"], typer.Option(help="How the figures are computed.")
    ] = "trustee",
    figures: Annotated[
        Literal["protected", "exact"],
        typer.Option(help="Slightly blurred, or exact and more often withheld."),
    ] = "protected",
    orchestration: Orchestration = "wait",
    serve: Annotated[
        bool, typer.Option("--serve", help="Leave the platform running, with a period open.")
    ] = False,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the results go.")] = Path("peerveil-demo"),
) -> None:
    """Run every role on this machine, on a generated association or on your own table."""
    today = system_clock().date()
    if table and id_column and names(kpis):
        scenario = scenario_from_table(
            table,
            options,
            id_column,
            names(criteria),
            names(kpis),
            min_size,
            protocol,
            today,
            names(lower),
            figures=figures,
            cuts=names(cuts),
        )
    elif table or id_column or criteria or cuts or kpis or lower:
        raise InputError("For your own data give a table, --id and --kpis, and usually --criteria.")
    else:
        scenario = generate_association(
            today, 3 if serve else 2, protocol, one_under_way=serve, figures=figures
        )
    prepare_folder(out, [table] if table else [])
    programme = scenario.programme
    say(f"{programme.name}: {len(scenario.companies):,} members, {len(programme.kpis)} KPIs", *scenario.notes)

    notify = ["--notify-host", "127.0.0.1"] if orchestration == "notify" else []
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the servers are stopped too
    with (
        TemporaryDirectory(prefix="peerveil-") as folder,
        LocalPlatform(Path(folder), programme, provider_options=notify) as platform,
    ):
        with _progress() as progress:
            play = Play(platform, scenario, progress, orchestration)
            play.enrol()
            for period, answers in scenario.periods.items():
                play.open(period)
                play.submit(period, answers)
                play.release(period)
        _say_results(platform.operator, period, *play.write_results(out))
        if serve:
            _keep_serving(play)


def _keep_serving(play: Play) -> None:
    period, invitation = play.open_next_period()
    password, folder = secrets.token_urlsafe(15), play.platform.folder
    say(
        "",
        f"The platform is running, and {period} is open. Ctrl-C stops it and erases it.",
        f"  Console:    {set_password(folder / 'provider', 'operator', password)}",
        f"  Sign in as: operator, with the password {password}",
        f"  Invitation: {invitation}",
        f"  Commands take --folder {folder / 'provider'}, or the folder of their own role beside it",
    )
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(1)
            play.platform.check_alive()


def _say_results(operator: Operator, period: str, report: Report, written: list[Path]) -> None:
    _say_releases("Peer group", "groups", list(operator.releases(period)))
    if cuts := list(operator.releases(period, cuts=True)):
        _say_releases("Cut", "cuts", sorted(cuts, key=lambda release: -release.members))
    if notes := operator.period(period).notes:
        say(*notes)
    say("", f"What {report.company} sees. No server saw its answers.")
    say_report(report)
    say("", "Wrote:", *(f"  {path}" for path in written))


def _say_releases(heading: str, plural: str, releases: list[Release]) -> None:
    say("")
    rows = [
        [release.name, release.members, sum(bool(figures.exact) for figures in release.figures.values())]
        for release in releases[:12]
    ]
    say_table([heading, "Took part", "KPIs with figures"], rows, right=["Took part", "KPIs with figures"])
    if len(releases) > len(rows):
        say(f"and {len(releases) - len(rows):,} more {plural}")


def _progress() -> Progress:
    columns = ("{task.description}", BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn())
    return Progress(*columns, console=Console(stderr=True), refresh_per_second=4)
