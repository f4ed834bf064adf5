"""`peerveil audit`."""

from pathlib import Path
from typing import Annotated

import typer

from peerveil.cli.app import app
from peerveil.cli.options import Reading, reads_table
from peerveil.cli.output import say
from peerveil.errors import InputError
lazy from peerveil.groups.audit import exposed_members
lazy from peerveil.groups.space import fold
lazy from peerveil.spreadsheets.reader import Table, read_table


@app.command()
@reads_table
def audit(
    file: Annotated[Path, typer.Argument(help="A table with one row for each member and group it is in.")],
    options: Reading,
    member: Annotated[
        str | None, typer.Option("--id", metavar="COL", help="The members' column; by default id or member.")
    ] = None,
    group: Annotated[
        str | None, typer.Option(metavar="COL", help="The groups' column; by default group.")
    ] = None,
) -> None:
    """Name the members whose values follow from the groups' sums."""
    table = read_table(file, options, expect=[name for name in (member, group) if name])
    columns = _columns(table, member, group)
    members, groups = (_filled(table, column) for column in columns)
    spellings = {fold(name): name for name in reversed(members)}
    exposed = exposed_members(zip(map(fold, members), map(fold, groups), strict=True))
    say(
        f"Members ({columns[0]}): {len(spellings):,}. Groups ({columns[1]}): {len(set(map(fold, groups))):,}."
    )
    if not exposed:
        say("No member's value follows from the groups' sums alone.")
        return
    say(f"Members whose values follow from the groups' sums: {len(exposed):,}")
    say(*(f"  {spellings[name]}" for name in exposed))
    say("Give each member one group, and each group several members.")


def _columns(table: Table, member: str | None, group: str | None) -> tuple[str, str]:
    member = member or next(filter(table.has, ("id", "member")), None)
    group = group or next(filter(table.has, ("group", "peer group")), None)
    member, group = (name and table.column(name) for name in (member, group))
    if len(table.columns) == 2:
        others = [name for name in table.columns if name not in (member, group)]
        member, group = member or others[0], group or others[-1]
    if not member or not group or member == group:
        raise InputError("It is not clear which two columns hold the pairs. Name them with --id and --group.")
    return member, group


def _filled(table: Table, column: str) -> list[str]:
    texts = table.texts(column)
    if None in texts:
        raise table.fault(column, texts.index(None), "A pair needs both cells. Fill it in or delete the row.")
    return [text for text in texts if text is not None]
