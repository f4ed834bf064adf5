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
lazy from peerveil.demo.fitting import Overrides
lazy from peerveil.demo.from_table import scenario_from_table
lazy from peerveil.demo.platform import LocalPlatform
lazy from peerveil.demo.play import Play, prepare_folder, write_findings
lazy from peerveil.demo.trial import try_programme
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
    programme_file: Annotated[
        Path | None,
        typer.Option("--programme", metavar="FILE", help="Your programme, whose entries the table holds."),
    ] = None,
    previous: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="With --programme, the period before's table.")
    ] = None,
    criteria: Annotated[str, typer.Option(metavar="A,B", help="The columns that groups are formed on.")] = "",
    cuts: Annotated[
        str,
        typer.Option(metavar="A,B", help="The criteria to release cuts for, beside all members."),
    ] = "",
    kpis: Annotated[str, typer.Option(metavar="X,Y", help="The columns to benchmark.")] = "",
    lower: Annotated[str, typer.Option(metavar="X,Y", help="Those of them for which lower is better.")] = "",
    min_size: Annotated[
        int | None,
        typer.Option(metavar="N", max=500, help="The smallest group.", show_default="25, or the programme's"),
    ] = None,
    protocol: Annotated[
        Literal["trustee", "members"] | None,
        typer.Option(help="How the figures are computed.", show_default="trustee, or the programme's"),
    ] = None,
    figures: Annotated[
        Literal["protected", "exact"] | None,
        typer.Option(
            help="Slightly blurred, or exact and more often withheld.",
            show_default="protected, or the programme's",
        ),
    ] = None,
    orchestration: Orchestration = "wait",
    serve: Annotated[
        bool, typer.Option("--serve", help="Leave the platform running, with a period open.")
    ] = False,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the results go.")] = Path("peerveil-demo"),
) -> None:
    """Run every role on this machine, on a generated association or on your own table."""
    today, overrides = system_clock().date(), Overrides(protocol, figures, min_size, names(cuts) or None)
    if programme_file and (criteria or kpis or lower):
        raise InputError(
            "The programme has its own criteria and KPIs. Leave out --criteria, --kpis and --lower."
        )
    if table and id_column and programme_file:
        tables = [previous, table] if previous else [table]
        scenario = try_programme(programme_file, tables, options, id_column, overrides, today, serve)
    elif table and id_column and names(kpis) and not previous:
        scenario = scenario_from_table(
            table, options, id_column, names(criteria), names(kpis), overrides, today, names(lower)
        )
    elif programme_file or previous:
        raise InputError("To try a programme give a table, --id and --programme.")
    elif table or id_column or criteria or cuts or kpis or lower:
        raise InputError(
            "For your own data give a table, --id and --kpis, and usually --criteria. "
            "Or give a table, --id and --programme."
        )
    else:
        scenario = generate_association(today, 3 if serve else 2, overrides, one_under_way=serve)
    prepare_folder(out, filter(None, [table, previous, programme_file]))
    programme = scenario.programme
    say(f"{programme.name}: {len(scenario.companies):,} members, {len(programme.kpis)} KPIs", *scenario.notes)
    for path in write_findings(out, scenario.findings):
        say(f"{path} lists each row and reason.")
    scenario.check_turnout()

    notify = ["--notify-host", "127.0.0.1"] if orchestration == "notify" else []
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the servers are stopped too
    with (
        TemporaryDirectory(prefix="peerveil-") as folder,
        LocalPlatform(Path(folder), programme, provider_options=notify) as platform,
    ):
        with _progress() as progress:
            play = Play(platform, scenario, progress, orchestration)
            play.run()
        _say_results(platform.operator, list(scenario.periods)[-1], *play.write_results(out))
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
        [
            release.name,
            release.members,
            sum(bool(each.exact or each.shares) for each in release.figures.values()),
        ]
        for release in releases[:12]
    ]
    say_table([heading, "Took part", "KPIs with figures"], rows, right=["Took part", "KPIs with figures"])
    if len(releases) > len(rows):
        say(f"and {len(releases) - len(rows):,} more {plural}")


def _progress() -> Progress:
    columns = ("{task.description}", BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn())
    return Progress(*columns, console=Console(stderr=True), refresh_per_second=4)
