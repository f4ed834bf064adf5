"""`peerveil study polling`."""

from pathlib import Path
from typing import Annotated

import typer

from peerveil.cli.output import say, say_table
from peerveil.cli.study.commands import commands
lazy from peerveil.study.polling import SIZES, intervals_needed, run_study


@commands.command()
def polling(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the plots and the CSV file go.")] = Path(
        "study-polling"
    ),
    runs: Annotated[int, typer.Option(min=1, help="Runs simulated for each point.")] = 200,
    seed: Annotated[int, typer.Option(help="The simulation's seed.")] = 0,
) -> None:
    """Rerun the benchmarking paper's figures 9 and 10, with wait and notify beside its polling."""
    results, header = run_study(out, runs, seed), ["Members", "Polling intervals to complete a run"]
    say_table(header, [[size, f"{intervals_needed(results, size):.2f}"] for size in SIZES], right=header)
    say(f"Wrote figure-9.png, figure-10.png and polling.csv to {out}.")
