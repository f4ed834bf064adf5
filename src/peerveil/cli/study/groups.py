"""`peerveil study groups`."""

from pathlib import Path
from typing import Annotated

import typer

from peerveil.cli.output import say
from peerveil.cli.study.commands import commands
lazy from peerveil.study.groups import run_study


@commands.command("groups")
def study_groups(
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where the plots and CSV files go.")] = Path(
        "study-groups"
    ),
    companies: Annotated[
        int, typer.Option(min=600, max=100_000, metavar="N", help="As in the paper.")
    ] = 10_000,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="For data and starts.")] = 0,
) -> None:
    """Rerun the benchmarking paper's figures 5 to 8, with Peerveil's default beside its algorithm."""
    out.mkdir(parents=True, exist_ok=True)
    for path in run_study(out, companies, seed):
        say(f"Wrote {path}")
