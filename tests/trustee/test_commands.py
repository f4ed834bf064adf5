"""The third organisation's commands, and the operator's and the authority's that seat it."""

import json

import pytest
from support import harness
from support.console_visitor import signed_in, text
from typer.testing import CliRunner

from peerveil.authority.invitations import invite_provider
from peerveil.cli.main import app
from peerveil.errors import InputError, NotFoundError, RefusedError, StateError
from peerveil.member_pages.page import page_sha256


@pytest.fixture
def platform(tmp_path, monkeypatch):
    """Without a panel. Commands find the three folders under their default names."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("peerveil.cli.working.start_logging", lambda level: None)
    platform = harness.Platform(tmp_path, harness.programme(), with_panel=False)
    yield platform
    platform.stop()


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def invitation(*options):
    return run("authority", "invite", "--trustee", *options).strip()


def status(*options):
    return json.loads(run("trustee", "status", "--json", *options))


def run_workers(*options):
    run("authority", "trustee", "--once")
    run("trustee", "run", "--once", *options)
    run("authority", "trustee", "--once")


def seat(*options):
    run("trustee", "join", invitation(), *options)
    run("provider", "confirm-trustee", status(*options)["fingerprint"])
    run_workers(*options)


def test_status_names_each_awaited_party_until_the_panel_is_complete(platform):
    def awaited():
        with pytest.raises(StateError, match="panel of three is not complete") as refusal:
            platform.operator.open("2025-Q1")
        missing = " ".join(platform.operator.status().panel.missing)
        assert missing in str(refusal.value)
        assert missing in run("provider", "status").replace("\n", " ")
        return missing

    assert "must start its trustee" in awaited()
    run("authority", "trustee", "--once")
    assert awaited().startswith("The authority must invite a second trustee")
    run("trustee", "join", invitation("--name", "Université Exemple"))
    assert "awaits the operator" in awaited()
    assert status()["state"] == "unconfirmed"
    run("provider", "confirm-trustee", status()["fingerprint"])  # before its worker has ever run
    assert "Université Exemple, never seen running" in run("provider", "status")
    run("authority", "trustee", "--once")
    assert awaited().startswith("Waiting for the invited trustee (Université Exemple) to sign")
    run_workers()
    names = ["The provider at 127.0.0.1", "The authority at 127.0.0.1", "Université Exemple"]
    for role in ("trustee", "authority"):
        shown = json.loads(run(role, "status", "--json"))
        assert (shown["panel"], shown["page_sha256"]) == (names, page_sha256())
    assert "Université Exemple, last seen" in run("provider", "status")
    assert platform.operator.open("2025-Q1").state == "open"


def test_the_provider_shows_no_fingerprint_before_the_operator_has_confirmed_it(platform):
    run("trustee", "join", invitation())
    run_workers()
    fingerprint, console = status()["fingerprint"], signed_in(platform)
    wrong = fingerprint[:-1] + ("1" if fingerprint.endswith("0") else "0")
    with pytest.raises(NotFoundError, match="nothing was confirmed") as refusal:
        run("provider", "confirm-trustee", wrong)
    shown = [
        str(refusal.value),
        console.post("/panel/trustee", fingerprint=wrong).text,
        *(console.get(path).text for path in ("", "/panel", "/periods", "/audit")),
        *(run("provider", command, "--json") for command in ("status", "audit")),
        run("provider", "status"),
    ]
    assert [page for page in shown if fingerprint[:8] in page] == []
    assert "awaits the operator" in text(console.get())
    assert "Confirmed The invited trustee" in text(console.post("/panel/trustee", fingerprint=fingerprint))
    run_workers()
    assert "Panel 1" in text(console.get("/panel"))


def test_a_fingerprint_is_taken_as_people_paste_it_and_confirming_twice_changes_nothing(platform):
    printed = run("trustee", "join", invitation())
    whole = status()["fingerprint"]
    [grouped] = [line.split()[1:] for line in printed.splitlines() if line.startswith("Fingerprint:")]
    for pasted in (
        grouped,
        [bytes.fromhex(whole).hex(":").upper()],
        [f' "{whole[:30]}\u00a0\n{whole[30:]}" '],
    ):
        assert "Confirmed" in run("provider", "confirm-trustee", *pasted)
        run_workers()
    assert platform.operator.status().panel.number == 1
    assert run("provider", "audit").count("Confirmed") == 1
    with pytest.raises(InputError, match="64 characters"):
        run("provider", "confirm-trustee", whole[:16])


def test_joining_twice_keeps_the_key_and_another_link_overwrites_nothing(platform):
    first, second = invitation(), invitation()
    run("trustee", "join", first)
    key = (platform.folder / "trustee" / "trustee.json").read_bytes()
    run("trustee", "join", first, "--name", "Notary  Example")
    with pytest.raises(StateError, match="already holds a trustee's key"):
        run("trustee", "join", second)
    assert (platform.folder / "trustee" / "trustee.json").read_bytes() == key
    assert status()["name"] == "Notary Example"
    run("trustee", "join", second, "--folder", "other")


def test_a_used_link_and_another_roles_link_are_refused(platform):
    link = invitation()
    with pytest.raises(RefusedError, match="`peerveil trustee join`"):
        run("member", "join", link)
    with pytest.raises(RefusedError, match="`peerveil provider join`"):
        run("trustee", "join", invite_provider(platform.authority))
    run("trustee", "join", link)
    with pytest.raises(RefusedError, match="has been used"):
        run("trustee", "join", link, "--folder", "other")


def test_the_authoritys_folder_and_backup_are_not_taken_for_the_invited_trustees(platform):
    run("authority", "backup", "authority.zip")
    for command in (["join", invitation()], ["status"], ["run", "--once"]):
        with pytest.raises(StateError, match="is the authority's folder"):
            run("trustee", *command, "--folder", "authority")
    with pytest.raises(InputError, match="not a backup of this role"):
        run("trustee", "restore", "authority.zip")
    with pytest.raises(StateError, match="run `peerveil trustee join`"):
        run("trustee", "status")


def test_a_trustee_that_joined_while_the_provider_was_away_has_its_fingerprint(platform):
    with platform.provider_stopped():
        assert "could not be asked" in run("trustee", "join", invitation())
        fingerprint = status()["fingerprint"]
    run_workers()
    run("provider", "confirm-trustee", fingerprint)
    run_workers()
    assert status()["state"] == "seated"


def test_a_restored_trustee_has_its_seat_and_name_on_either_database(platform, either_database):
    seat()
    (platform.folder / "trustee" / "trustee-name.txt").write_text("Notary Example")
    assert "panels 1" in run("trustee", "backup", "trustee.zip")
    with pytest.raises(StateError, match="exists"):
        run("trustee", "backup", "trustee.zip")
    with pytest.raises(StateError, match="not empty"):
        run("trustee", "restore", "trustee.zip")
    run(
        "trustee",
        "restore",
        "trustee.zip",
        "--folder",
        "new",
        *(["--database", either_database] if either_database else []),
    )
    assert status("--folder", "new") == status()
    run_workers("--folder", "new")
    assert platform.operator.status().panel.number == 2


def test_two_trustees_cannot_share_a_database_and_the_refusal_spends_no_link(
    make_platform, postgresql, tmp_path
):
    platform, join = make_platform(postgresql), ["trustee", "join", "--folder", tmp_path / "third"]
    link = invitation("--folder", platform.authority.folder)
    with pytest.raises(StateError, match="holds a ledger database"):
        run(*join, link, "--database", postgresql)
    run(*join, link)


def test_the_invited_trustee_shares_no_database_with_the_provider(platform, postgresql, second_postgresql):
    link = invitation()
    run("provider", "init", "--folder", "first", "--database", postgresql)
    with pytest.raises(StateError, match="another organisation's data"):
        run("trustee", "join", link, "--database", postgresql)
    assert f"the ledger in {second_postgresql}" in run(
        "trustee", "join", link, "--database", second_postgresql
    )
    with pytest.raises(StateError, match="another organisation's data"):
        run("provider", "init", "--folder", "second", "--database", second_postgresql)


def test_a_refused_join_leaves_a_folder_that_takes_a_restore(platform):
    run("trustee", "join", link := invitation(), "--name", "Notary Example")
    assert "Files: trustee.json, trustee-name.txt, ledger.db." in run("trustee", "backup", "trustee.zip")
    with pytest.raises(RefusedError, match="has been used"):
        run("trustee", "join", link, "--folder", "other")
    assert list((platform.folder / "other").iterdir()) == []
    run("trustee", "restore", "trustee.zip", "--folder", "other")


def test_another_associations_key_beside_the_ledger_is_named(platform, make_platform):
    seat()
    other, key = make_platform(), platform.folder / "trustee" / "trustee.json"
    for role, cause in (("trustee", "two different associations"), ("authority", "not an invited trustee's")):
        key.write_bytes((other.folder / role / "trustee.json").read_bytes())
        with pytest.raises(StateError, match=cause):
            run("trustee", "status")


def test_a_trustee_without_a_name_is_warned_and_can_give_one(platform):
    invited = CliRunner().invoke(app, ["authority", "invite", "--trustee"])
    assert "--name" in invited.stderr
    assert "peerveil trustee rename" in run("trustee", "join", invited.stdout.strip())
    assert "peerveil trustee rename" not in run("trustee", "rename", "Notary Example")
    assert "Notary Example" in run("provider", "confirm-trustee", status()["fingerprint"])


def test_the_console_shows_the_fingerprint_that_was_confirmed_last(platform):
    seat()
    run("trustee", "join", invitation(), "--folder", "next")
    earlier, later = status()["fingerprint"], status("--folder", "next")["fingerprint"]
    run("provider", "confirm-trustee", later)
    page = text(signed_in(platform).get("/panel"))
    assert later in page and earlier not in page


def test_a_trustee_does_not_start_without_its_ledger(platform):
    link = invitation()
    run("trustee", "join", link)
    (platform.folder / "trustee" / "ledger.db").unlink()
    for command in (["run", "--once"], ["join", link]):
        with pytest.raises(StateError, match="ledger database is missing"):
            run("trustee", *command)


def test_each_organisation_names_itself(platform):
    for role in ("provider", "authority"):
        with pytest.raises(InputError, match="visible characters"):
            run(role, "init", "--folder", "new", "--name", "A\u202eB")
        run(role, "init", "--folder", "new", "--name", f"<b>Our {role}</b>")
        (platform.folder / "new" / f"{role}-name.txt").rename(platform.folder / role / f"{role}-name.txt")
    seat()
    assert status()["panel"][:2] == ["<b>Our provider</b>", "<b>Our authority</b>"]
    assert "<b>Our authority</b>" in text(signed_in(platform).get("/panel"))


def test_a_members_programme_needs_no_second_trustee(platform):
    platform.approve(harness.programme(protocol="members"))
    assert platform.operator.open("2025-Q1").state == "open"
    assert "trustee" not in run("provider", "status").lower()
    run("authority", "trustee", "--once")
