"""The page as one file: who gives it out, what it holds, and what may call the servers from it."""

import base64
import hashlib
import os
import re
import subprocess
import sys

import httpx2
import pytest
from support import harness
from typer.testing import CliRunner

from peerveil.cli.main import app
from peerveil.member_pages.page import page_bytes, page_sha256
from peerveil.member_pages.routes import PATHS


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    platform = harness.Platform(tmp_path_factory.mktemp("platform"), harness.programme())
    yield platform
    platform.stop()


@pytest.fixture
def http():
    with httpx2.Client(trust_env=False) as client:
        yield client


def test_provider_authority_and_command_give_the_same_bytes(running, http, tmp_path):
    command = [sys.executable, "-m", "peerveil", "member", "page"]
    elsewhere = os.environ | {"PYTHONHASHSEED": "1", "LC_ALL": "C", "TZ": "Asia/Tokyo"}
    said = subprocess.run(command, cwd=tmp_path, env=elsewhere, capture_output=True, text=True, check=True)
    [file] = tmp_path.iterdir()
    assert hashlib.sha256(file.read_bytes()).hexdigest() in said.stdout
    addresses = [running.url + path for path in (*PATHS, f"/{file.name}")]
    for address in (*addresses, f"{running.authority_url}/{file.name}"):
        assert http.get(address).content == file.read_bytes()


def test_the_command_replaces_an_earlier_page_and_nothing_else(tmp_path):
    page, notes = tmp_path / "peerveil.html", tmp_path / "notes.html"
    page.write_bytes(page_bytes() + b"of another version")
    notes.write_text("<title>Notes</title>")
    codes = [CliRunner().invoke(app, ["member", "page", str(file)]).exit_code for file in (page, notes)]
    assert (codes[0], page.read_bytes()) == (0, page_bytes())
    assert codes[1] and notes.read_text() == "<title>Notes</title>"


def test_status_shows_the_hash(running):
    assert running.operator.status().page_sha256 == page_sha256()
    said = CliRunner().invoke(app, ["authority", "status", "--folder", str(running.authority.folder)])
    assert page_sha256() in said.stdout


def test_only_the_files_own_script_and_styles_are_allowed():
    page = page_bytes().decode()
    policy = re.search(r'http-equiv="Content-Security-Policy" content="(.*?)"', page)[1]
    allowed = {name: sources for name, *sources in map(str.split, policy.split("; "))}

    def hashes(pattern):
        digests = [hashlib.sha256(each.encode()).digest() for each in re.findall(pattern, page, re.DOTALL)]
        return [f"'sha256-{base64.b64encode(each).decode()}'" for each in digests]

    assert allowed == {
        "default-src": ["'none'"],
        "script-src": hashes(r'<script type="module">(.*?)</script>'),
        "style-src": hashes(r"<style id=.*?>(.*?)</style>"),
        "img-src": ["data:"],
        "connect-src": ["https:", "http:"],
        "form-action": ["'none'"],
        "base-uri": ["'none'"],
    }


def test_markup_enters_the_page_in_one_place_which_escapes_it():
    sinks = r".*(?:(?:inner|outer|Adjacent|set)HTML|document\.write|srcdoc|ContextualFragment).*"
    assert re.findall(sinks, page_bytes().decode()) == ["  byId(id).innerHTML = String(html`${content}`);"]


def test_a_page_from_disk_may_call_member_routes_and_enrolment_only(running, http):
    def allows(address, method, origin="null"):
        headers = {"origin": origin, "access-control-request-method": method}
        replies = http.options(address, headers=headers), http.request(method, address, headers=headers)
        return any("access-control-allow-origin" in reply.headers for reply in replies)

    for path, methods in http.get(f"{running.url}/v1/openapi.json").json()["paths"].items():
        for method, operation in methods.items():
            if "member" not in operation["tags"] and path != "/v1/platform":
                assert not allows(running.url + re.sub(r"{\w+}", "1", path), method.upper()), path
    assert not allows(f"{running.url}/console/sign-in", "GET")
    assert allows(f"{running.url}/v1/profile", "GET")
    assert not allows(f"{running.url}/v1/profile", "GET", "https://other.example.com")
    assert allows(f"{running.authority_url}/v1/certificates", "POST")
    assert not allows(f"{running.authority_url}/v1/vouchers", "POST")
