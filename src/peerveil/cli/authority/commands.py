"""`peerveil authority`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from peerveil.cli import serving, working
from peerveil.cli.app import command_group
from peerveil.cli.options import OrganisationName, Reading, reads_table
from peerveil.cli.output import confirm, printable, say
from peerveil.errors import InputError, PeerveilError, StateError
lazy from peerveil.authority import invitations, publications
lazy from peerveil.authority.folder import LAYOUT, SIGNER, Authority
lazy from peerveil.authority.invitations import IssuedInvitation, invite_provider
lazy from peerveil.authority.publications import publish
lazy from peerveil.authority.server import create_app
lazy from peerveil.authority.trustee import reissue_trustee, trustee_of
lazy from peerveil.cli.authority.review import review_figures, review_kpis, say_terms
lazy from peerveil.files import create_private, write_private
lazy from peerveil.identity.certificates import fingerprint
lazy from peerveil.programme.programme import load_programme
lazy from peerveil.spreadsheets.member_list import Company, read_member_list
lazy from peerveil.spreadsheets.writing import write_table
lazy from peerveil.storage.names import tidy_name, write_name
lazy from peerveil.transport.logs import start_logging

commands = command_group("Vet members, approve the programme and run the trustee.")

FOLDER, PORT = Path("authority"), 8401
Folder = Annotated[Path, typer.Option(envvar="PEERVEIL_AUTHORITY_FOLDER", help="The authority's folder.")]
Database = Annotated[
    str | None,
    typer.Option(
        envvar="PEERVEIL_AUTHORITY_DATABASE",
        metavar="URL",
        help="A PostgreSQL URL. The folder remembers it, without its password.",
    ),
]
CompanyId = Annotated[str, typer.Argument(metavar="ID", help="The company's id in the member list.")]


@commands.command()
def init(
    url: Annotated[str, typer.Option(help="Where members reach the authority.")] = f"http://127.0.0.1:{PORT}",
    provider_url: Annotated[
        str, typer.Option(help="Where they reach the provider.")
    ] = "http://127.0.0.1:8400",
    name: OrganisationName = None,
    folder: Folder = FOLDER,
    database: Database = None,
) -> None:
    """Make the root key, and the provider's invitation."""
    name = tidy_name(name)
    authority = Authority.create(folder, url, provider_url, database)
    write_name(LAYOUT, folder, name)
    path = folder / "provider-invitation.txt"
    write_private(path, f"{invite_provider(authority)}\n".encode())
    say(
        f"Made an authority in {folder}. Its root's fingerprint is {fingerprint(authority.trustee.root)}.",
        f"Next: run `peerveil authority serve`, and give the operator the invitation in {path}.",
    )


@commands.command()
def serve(
    folder: Folder = FOLDER,
    database: Database = None,
    host: serving.Host = "127.0.0.1",
    port: serving.Port = None,
    tls_certificate: serving.TlsCertificate = None,
    tls_key: serving.TlsKey = None,
    log_level: serving.LogLevel = "info",
) -> None:
    """Turn invitations into certificates."""
    start_logging(log_level)
    authority = open_authority(folder, database)
    serving.serve(
        create_app(authority), authority.trustee.authority, PORT, host, port, tls_certificate, tls_key
    )


@commands.command()
def trustee(
    folder: Folder = FOLDER,
    database: Database = None,
    once: working.Once = False,
    interval: working.Interval = 2,
    batch: working.Batch = None,
    log_level: serving.LogLevel = "info",
) -> None:
    """Run the authority's trustee, which signs the panel, gives each period a key and computes."""
    working.work(trustee_of(open_authority(folder, database)), once, interval, batch, log_level)


@commands.command()
def resume(period: working.HaltedPeriod, folder: Folder = FOLDER, database: Database = None) -> None:
    """Have the authority's trustee go on after a failed check, once its cause is known."""
    working.resume(trustee_of(open_authority(folder, database)), period)


@commands.command()
def approve(
    programme: Annotated[Path, typer.Argument(help="The operator's programme.toml.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before signing.")] = False,
    figures: Annotated[
        Literal["protected", "exact"],
        typer.Option(help="The figures that you agree to. A programme that asks for others is refused."),
    ] = "protected",
    folder: Folder = FOLDER,
    database: Database = None,
) -> None:
    """Sign a programme. Periods open with the one approved last."""
    loaded, authority = load_programme(programme), open_authority(folder, database)
    review_figures(loaded, figures)
    if loaded.has_questionnaire:  # formulas and choices decide what is released, so they are read first
        say_terms(loaded)
        say("")
    register = publications.RegisterPublications(authority)
    review_kpis(loaded, [register.programme(digest) for digest in register.approved()], yes)
    if loaded.has_questionnaire:
        confirm("Sign this programme?", yes)
    publications.approve(authority, loaded)
    say(f"Approved {loaded.name}: every {loaded.calendar.every}, {loaded.protocol} protocol.")
    if not loaded.has_questionnaire:
        say_terms(loaded)
    _pass_on(authority)


@commands.command()
@reads_table
def invite(
    options: Reading,
    member_list: Annotated[
        Path | None, typer.Argument(help="The list that the operator imports too.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The mail-merge file to write.")] = Path("invitations.csv"),
    again: Annotated[
        bool, typer.Option("--again", help="Also those invited before who have not joined.")
    ] = False,
    name: Annotated[
        str | None, typer.Option(help="Invite this one company instead, and print the link.")
    ] = None,
    company_id: Annotated[
        str | None, typer.Option("--id", help="Its id in the list, if not its name.")
    ] = None,
    contact: Annotated[str | None, typer.Option(help="Its contact.")] = None,
    provider: Annotated[
        bool, typer.Option("--provider", help="Invite a provider that has lost its key.")
    ] = False,
    trustee: Annotated[
        bool,
        typer.Option("--trustee", help="Invite the second trustee, named by --name, and print the link."),
    ] = False,
    folder: Folder = FOLDER,
    database: Database = None,
) -> None:
    """Write one-time invitations. Send them to the companies yourself, never through the operator."""

    def deliver(letters: Sequence[IssuedInvitation]) -> None:
        if letters and out.exists():
            raise StateError(
                f"{out} exists, and its invitations cannot be written again. Give another --out."
            )
        if letters:
            write_table(
                out,
                ["id", "name", "contact", "invitation"],
                [[to.id, to.name, to.contact, to.link] for to in letters],
                create_private,
            )

    def insist(letters: Sequence[IssuedInvitation]) -> None:
        if not letters:
            raise StateError(f"{name} has joined before, or is revoked. Use `peerveil authority reissue`.")

    if [member_list is not None, bool(name) or trustee, provider].count(True) != 1:
        raise InputError(
            "Say whom to invite: a member list, --name for one company, --trustee or --provider."
        )
    authority = open_authority(folder, database)
    if member_list:
        listed = read_member_list(member_list, options=options)
        letters = invitations.invite(authority, listed, again, deliver)
        say(f"Wrote {len(letters):,} invitations to {out}." if letters else "Nobody new to invite.")
        if skipped := len(listed) - len(letters):
            say(
                f"Left out {skipped:,} that "
                + ("have joined or are revoked." if again else "were invited before; see --again.")
            )
    elif trustee:
        say(invitations.invite_trustee(authority, name))
        if not name:
            typer.echo(
                'This link names no organisation. Have it join with `--name "ITS NAME"`, which members see.',
                err=True,
            )
    elif name:
        company = Company(company_id or name, name, contact, {})
        letters = invitations.invite(authority, [company], again=True, deliver=insist)
        say(letters[0].link)
    else:
        say(invitations.invite_provider(authority))


@commands.command()
def reissue(
    company: CompanyId,
    stolen: Annotated[
        bool, typer.Option("--stolen", help="Stop the old key now, and void its submissions.")
    ] = False,
    folder: Folder = FOLDER,
    database: Database = None,
) -> None:
    """Print a new invitation for a company whose key is lost, stolen or expiring."""
    authority = open_authority(folder, database)
    say(invitations.reissue(authority, company, stolen).link)
    if stolen:
        _pass_on(authority)


@commands.command("reissue-trustee")
def replace_trustee_key(
    stolen: Annotated[bool, typer.Option("--stolen", help="Replace a key that is still there.")] = False,
    folder: Folder = FOLDER,
    database: Database = None,
) -> None:
    """Give the authority's own trustee a new key, if no backup has the lost one."""

    authority = Authority(folder, database, key=SIGNER)
    reissue_trustee(authority, stolen)
    say("The trustee has a new key. Start it again, and all three sign a new panel. Then make a backup.")
    _pass_on(authority)


@commands.command()
def revoke(company: CompanyId, folder: Folder = FOLDER, database: Database = None) -> None:
    """Shut a company out, and void its submissions to periods not yet closed."""
    authority = open_authority(folder, database)
    say(f"Revoked {invitations.revoke(authority, company)}.")
    _pass_on(authority)


def open_authority(folder: Path, database: str | None) -> Authority:
    return Authority(folder, database)


def _pass_on(authority: Authority) -> None:
    try:
        publish(authority)
    except PeerveilError as error:
        typer.echo(
            printable(f"The provider has not been told yet; the trustee will tell it. ({error})"), err=True
        )
