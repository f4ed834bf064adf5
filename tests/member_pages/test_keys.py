"""The key and its file, on the command line and in the page."""

import json

import pytest
from support.member_pages import KEEP_SEED, PASSPHRASE, as_member, join, see, sign_in
from typer.testing import CliRunner

from peerveil.cli.main import app
from peerveil.errors import InputError, StateError, UpgradeError, VerificationError
from peerveil.identity.key_file import KeyFile
from peerveil.member.member import Member


def run(command, file, folder, passphrase=PASSPHRASE):
    arguments = ["member", command, str(file), "--folder", str(folder)]
    return CliRunner().invoke(app, arguments, env={"PEERVEIL_PASSPHRASE": passphrase}).exception


def test_a_key_moves_between_folders_and_nothing_is_overwritten(platform, tmp_path):
    member, other = platform.enrol(Retail=2)
    file, folder = tmp_path / "key.json", tmp_path / "new"
    assert isinstance(run("export-key", file, member.folder, "too short"), InputError)
    assert run("export-key", file, member.folder) is None
    assert file.stat().st_mode & 0o077 == 0
    assert isinstance(run("export-key", file, other.folder), StateError)
    assert isinstance(run("import-key", file, folder, "another passphrase"), VerificationError)
    assert isinstance(run("import-key", file, other.folder), StateError)
    assert Member(other.folder).profile().company == "Company 0002"
    assert run("import-key", file, folder) is None
    assert Member(folder).profile().company == "Company 0001"


def test_an_exported_key_signs_in_at_its_own_platform_only(platform, page, tmp_path):
    [member] = platform.enrol(Retail=1)
    foreign = member.credentials.model_copy(update={"provider": "https://other.example.com"})
    (tmp_path / "foreign.json").write_bytes(KeyFile.encrypt(foreign, PASSPHRASE).to_json())
    sign_in(page, platform.url, tmp_path / "foreign.json")
    see(page, "This key file is for https://other.example.com")
    run("export-key", tmp_path / "key.json", member.folder)
    sign_in(page, platform.url, tmp_path / "key.json")
    see(page, "Company 0001")


def test_a_key_file_of_a_newer_format_asks_for_an_upgrade(platform, page, tmp_path):
    (tmp_path / "key.json").write_text('{"format": 2, "argon2": {}}')
    assert isinstance(run("import-key", tmp_path / "key.json", tmp_path / "new"), UpgradeError)
    sign_in(page, platform.url, tmp_path / "key.json")
    see(page, "The key file was written by a newer version of Peerveil")


def test_a_certificate_for_another_key_is_refused(platform, page, tmp_path):
    member, other = platform.enrol(Retail=2)
    mixed = member.credentials.model_copy(update={"key": other.credentials.key})
    (tmp_path / "key.json").write_bytes(KeyFile.encrypt(mixed, PASSPHRASE).to_json())
    sign_in(page, platform.url, tmp_path / "key.json")
    see(page, "is for another key")


def test_joining_that_was_interrupted_under_0_1_0_keeps_its_key(platform, page, tmp_path):
    [letter] = platform.invite(Retail=1)
    page.goto(platform.url)
    page.evaluate(KEEP_SEED, letter.link)
    join(page, letter.link)
    assert as_member(page, tmp_path / "member").credentials.key == bytes([7]) * 32


@pytest.mark.parametrize("change", [{"iterations": 10**9}, {"iterations": 1000}, {"format": 0}, {"salt": ""}])
def test_a_file_that_asks_for_endless_or_little_work_is_refused(tmp_path, change):
    sound = {"format": 1, "iterations": 600_000, "salt": "A" * 22, "locked": "A" * 40}
    (tmp_path / "key.json").write_text(json.dumps(sound))
    KeyFile.load(tmp_path / "key.json")
    (tmp_path / "key.json").write_text(json.dumps(sound | change))
    with pytest.raises(InputError, match="not a Peerveil key file"):
        KeyFile.load(tmp_path / "key.json")
