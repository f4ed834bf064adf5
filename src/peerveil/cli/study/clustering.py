"""`peerveil study clustering`: what each method gives away, and at what cost."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from peerveil.cli.cluster.commands import Columns, SplitBy
from peerveil.cli.options import Reading, names, reads_table
from peerveil.cli.study.commands import commands
from peerveil.errors import InputError
from peerveil.files import spare_inputs
lazy from peerveil.clustering.spec import MAX_PAILLIER_PARTIES, Method
lazy from peerveil.spreadsheets.parties import read_parties
lazy from peerveil.study.clustering import datasets, experiments
lazy from peerveil.study.clustering.report import write_report

_GENERATED = {"small": (50_000, 10), "large": (320_000, 16)}


@commands.command()
@reads_table
def clustering(
    options: Reading,
    table: Annotated[Path | None, typer.Argument(help="Your rows; generated ones by default.")] = None,
    clusters: Annotated[int, typer.Option(min=1, max=256, metavar="K", help="How many clusters.")] = 10,
    split_by: SplitBy = None,
    parties: Annotated[
        int, typer.Option(min=2, max=32, metavar="N", help="Without --split-by, deal the rows to N parties.")
    ] = 10,
    columns: Columns = "",
    generated: Annotated[
        Literal["small", "large"], typer.Option(help="Without a table: 50,000 x 10, or 320,000 x 16.")
    ] = "small",
    methods: Annotated[str, typer.Option(metavar="A,B,...", help="Run only these methods.")] = "",
    repeats: Annotated[int, typer.Option(min=1, max=100, metavar="N", help="Runs of each setting.")] = 3,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="For the report.")] = Path("clustering-study"),
) -> None:
    """Run and attack every clustering method, and write an HTML report with CSV."""
    announce = partial(typer.echo, err=True)
    chosen = list(dict.fromkeys(map(Method.named, names(methods) or Method)))
    if table is None:
        if split_by or columns:
            raise InputError("--split-by and --columns need a table. Name one, or leave them out.")
        data = datasets.generate(*_GENERATED[generated], clusters, parties, f"generated ({generated})")
    else:
        spare_inputs([table], [out / "results.csv", out / "scaling.csv"])
        used, sources = read_parties([table], options, names(columns), split_by, announce)
        data = datasets.from_parties(table.name, [source.rows for source in sources], used, clusters)
        if not split_by:
            data = data.dealt(min(parties, len(data.rows)))
        elif not 2 <= len(sources) <= MAX_PAILLIER_PARTIES:
            raise InputError(
                f"The study takes 2 to {MAX_PAILLIER_PARTIES} parties, and {split_by!r} names "
                f"{len(sources)}. Choose another column, or leave --split-by out."
            )
    out.mkdir(parents=True, exist_ok=True)
    results = list(experiments.trade_offs(data, chosen, repeats, announce))
    costs = list(experiments.scaling(data, chosen, announce))
    typer.echo(f"Wrote {write_report(out, data, results, costs)}, with results.csv and scaling.csv.")
