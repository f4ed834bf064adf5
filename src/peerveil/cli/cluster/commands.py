"""`peerveil cluster`: k-means over several parties' rows."""

from pathlib import Path
from typing import Annotated

import typer

from peerveil.cli.app import command_group
from peerveil.cli.cluster.options import JobOptions, describes_job
from peerveil.cli.options import Reading, reads_table
from peerveil.cli.output import say, say_paragraphs
lazy from peerveil.clustering.consent import describe_job
lazy from peerveil.clustering.in_memory import run_job
lazy from peerveil.clustering.spec import Method
lazy from peerveil.reports.clusters import clusters_of, prepare_folder, write_centroids, write_labels
lazy from peerveil.spreadsheets.parties import read_parties

commands = command_group("Cluster rows that several parties cannot pool.")

Columns = Annotated[
    str, typer.Option(metavar="A,B,...", help="The columns to cluster; by default the numeric.")
]
SplitBy = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The column that names each row's party.")
]


@commands.command()
@reads_table
@describes_job
def run(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="For each party: CSV, xlsx, or Parquet.")
    ],
    options: Reading,
    settings: JobOptions,
    split_by: SplitBy = None,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where the results go.")] = Path("clusters"),
) -> None:
    """Run all parties and the mediator on this machine, and write centroids, labels and a plot."""
    bounds = settings.read_bounds(options)
    used, sources = read_parties(files, options, settings.wanted(bounds), split_by, say)
    spec = settings.spec([source.party for source in sources], used, bounds)
    prepare_folder(out, files)
    say_paragraphs(describe_job(spec))
    result = run_job(spec, [source.rows for source in sources])

    found = clusters_of(spec, result.outcomes[0], result.sizes())
    if spec.method is Method.LOCAL:
        found = [
            each
            for place, (party, outcome) in enumerate(zip(spec.parties, result.outcomes, strict=True))
            for each in clusters_of(spec, outcome, result.sizes(place), prefix=f"{party} ")
        ]
    write_centroids(out, spec, found)
    write_labels(out, sources, [outcome.labels for outcome in result.outcomes])
    iterations = max(outcome.iterations for outcome in result.outcomes)
    say(f"{iterations} iterations, {result.bytes_sent:,} bytes sent. The results are in {out}.")
    if flagged := [each for each in found if each.note]:
        remedy = "Ask for fewer clusters" + (
            " or columns, or bring more rows." if spec.method is Method.PRIVATE else "."
        )
        say(f"{len(flagged)} of {len(found)} clusters are {flagged[0].note}. {remedy}")
