"""`peerveil member agent`."""

import signal
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from peerveil.cli import serving
from peerveil.cli.member.commands import FOLDER, Folder, commands, open_member
from peerveil.cli.options import Reading, reads_table
lazy from peerveil.member.agent import Agent
lazy from peerveil.member.pacing import SleepRule, make_pacer
lazy from peerveil.transport.logs import start_logging

Orchestration = Annotated[
    Literal["wait", "interval", "notify"],
    typer.Option(envvar="PEERVEIL_ORCHESTRATION", help="How to learn that you have a task."),
]
Factor = Annotated[float, typer.Option(min=0, help="For interval: the scaling factor f.")]
ArrivalInterval = Annotated[
    float, typer.Option(min=0, help="For interval: the arrival interval, in seconds.")
]
Tick = Annotated[float, typer.Option(min=0.01, help="For interval: the least sleep, in seconds.")]
Address = Annotated[
    str | None, typer.Option(metavar="URL", help="For notify: where the provider reaches this port.")
]
NOTIFY_PORT = 8402


@commands.command()
@reads_table
def agent(
    options: Reading,
    inbox: Annotated[
        Path, typer.Argument(help="The folder with a file for each period, such as 2026-Q4.xlsx.")
    ],
    reports: Annotated[
        Path | None, typer.Option(help="Where reports go. By default the same folder.")
    ] = None,
    orchestration: Orchestration = "wait",
    factor: Factor = 1,
    arrival_interval: ArrivalInterval = 600,
    tick: Tick = 1,
    address: Address = None,
    host: serving.Host = "127.0.0.1",
    port: serving.Port = None,
    folder: Folder = FOLDER,
    log_level: serving.LogLevel = "info",
) -> None:
    """Take part unattended: submit each period's file, answer the rounds, and write the report."""
    start_logging(log_level)
    member = open_member(folder)
    pacer = make_pacer(
        orchestration, SleepRule(factor, arrival_interval, tick), host, port or NOTIFY_PORT, address
    )
    signal.signal(
        signal.SIGTERM, lambda *_: sys.exit(0)
    )  # at any point: every step is on disk before it is sent
    Agent(member, inbox, reports or inbox, pacer, options).run()
