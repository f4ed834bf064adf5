"""The ways in which the manual says to run Peerveil: behind nginx, on its own TLS, and through a proxy."""

import json
import os
import select
import shutil
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from sqlalchemy import select as select_rows
from support import harness
from support.expected import expected_of
from support.harness import eventually
from support.real_processes import enrol, kill, open_period, put_answers, start_agent, tls_files
from typer.testing import CliRunner

from peerveil.benchmarking.release import Release
from peerveil.cli.main import app
from peerveil.demo.platform import TRUSTEES, LocalPlatform, free_addresses
from peerveil.provider.provider import Provider
from peerveil.provider.schema import rosters
from peerveil.transport.client import pool
from peerveil.trustee.schema import admissions, entries

DEPLOY = Path(__file__).parents[2] / "deploy"


def free_ports(count):
    return [address.rsplit(":", 1)[1] for address in free_addresses(count)]


@pytest.fixture
def set_network(monkeypatch):
    def set_variables(**variables):
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        pool.cache_clear()

    yield set_variables
    pool.cache_clear()


@contextmanager
def nginx(folder, public, first, second):
    if not (program := shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("nginx is not installed")
    site = (DEPLOY / "nginx.conf").read_text().replace("/etc/peerveil/tls", str(folder))
    site = (
        site.replace(":8400", f":{first}")
        .replace(":8410", f":{second}")
        .replace("listen 443", f"listen 127.0.0.1:{public}")
    )
    scratch = "".join(
        f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    # The providers start later than nginx, and must not be held as failed for its usual ten seconds.
    site = site.replace(f":{first};", f":{first} max_fails=0;").replace(
        f":{second};", f":{second} max_fails=0;"
    )
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; "
        f"events {{}} http {{ access_log off; {scratch}\n{site} }}"
    )
    with subprocess.Popen([program, "-c", folder / "nginx.conf", "-e", folder / "nginx.log"]) as process:
        try:
            yield
        finally:
            process.kill()


@pytest.mark.slow
def test_two_processes_of_each_party_behind_nginx_release_each_roster_once_when_one_of_each_is_killed(
    postgresql, second_postgresql, tmp_path, set_network
):
    public, *ports = free_ports(3)
    set_network(SSL_CERT_FILE=tls_files(tmp_path, "localhost")[0])
    programme, sectors = harness.programme(), {f"Sector {letter}": 15 for letter in "ABCD"}
    with (
        nginx(tmp_path, public, *ports),
        LocalPlatform(
            tmp_path,
            programme,
            postgresql,
            ["--port", ports[0]],
            f"https://localhost:{public}",
            second_postgresql,
        ) as platform,
    ):
        platform.start("provider 2", "provider", "serve", "--port", ports[1])
        for name, command in TRUSTEES.items():
            kill(platform.processes.pop(name))
            for number in (1, 2):
                platform.start(f"{name} {number}", *command, "--interval", "0.5", "--batch", "1")
        members, provider = enrol(platform, **sectors), Provider(tmp_path / "provider", postgresql)
        open_period(platform)
        for number, member in enumerate(members):
            member.submit(harness.answers_of(number))
        platform.await_server(f"http://127.0.0.1:{ports[1]}")
        platform.operator.close("2025-Q1")

        def leases():
            with provider.database.read() as connection:
                return connection.scalars(
                    select_rows(rosters.c.lease).where(rosters.c.lease.is_not(None))
                ).all()

        eventually(lambda: len(leases()) == 2)
        for name in ("provider", "trustee 1", "invited trustee 1"):
            kill(platform.processes.pop(name))
        platform.await_period("2025-Q1", lambda status: status.state == "released")

        releases = sorted(platform.operator.releases("2025-Q1"), key=lambda release: release.name)
        assert [release.name for release in releases] == list(sectors)
        for index, release in enumerate(releases):
            answers = {members[n]: harness.answers_of(n) for n in range(15 * index, 15 * index + 15)}
            assert release.figures == expected_of(platform, release, answers, provider=provider)
        with platform.authority.ledger.read() as connection:
            in_ledger = [
                Release.from_json(signed.body)
                for signed in connection.scalars(select_rows(admissions.c.release))
            ]
            everyone = next(iter(platform.operator.releases("2025-Q1", cuts=True)))
            assert sorted(in_ledger, key=lambda release: release.name) == [everyone, *releases]
            assert len(connection.execute(select_rows(entries)).all()) == len(members)
        provider.database.close()


@contextmanager
def tunnelling_proxy(port):
    """Takes every CONNECT to one port on loopback, and yields its address and the hosts asked for."""
    asked = []

    class Tunnel(socketserver.StreamRequestHandler):
        def handle(self):
            asked.append(self.rfile.readline().split()[1].decode())
            while self.rfile.readline().strip():
                pass
            with suppress(OSError), socket.create_connection(("127.0.0.1", int(port))) as upstream:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                other = {self.connection: upstream, upstream: self.connection}
                while data := (source := select.select(list(other), [], [])[0][0]).recv(2**16):
                    other[source].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.daemon_threads, server.block_on_close = True, False
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}", asked
        server.shutdown()


def test_agent_and_trustee_reach_a_tls_provider_through_an_https_proxy_and_all_stop_cleanly(
    tmp_path, set_network
):
    [port], (chain, key) = (
        free_ports(1),
        tls_files(tmp_path, "provider.test"),
    )  # a name that only the proxy knows
    options = ["--port", port, "--tls-certificate", str(chain), "--tls-key", str(key)]
    with tunnelling_proxy(port) as (proxy, asked):
        set_network(SSL_CERT_FILE=chain, HTTPS_PROXY=proxy)
        with LocalPlatform(tmp_path, harness.programme(), None, options, "https://provider.test") as platform:
            *by_hand, unattended = enrol(platform, Retail=15)
            put_answers(unattended, "2025-Q1", harness.answers_of(14))
            platform.processes["agent"] = start_agent(unattended)
            open_period(platform)
            for number, member in enumerate(by_hand):
                member.submit(harness.answers_of(number))
            platform.await_period("2025-Q1", lambda status: status.submitted == 15)
            platform.operator.close("2025-Q1")
            eventually((unattended.folder / "inbox" / "report-2025-Q1.html").exists)
    assert set(asked) == {"provider.test:443"}
    assert {name: process.returncode for name, process in platform.processes.items()} == dict.fromkeys(
        platform.processes, 0
    )
    for log in ("provider.log", "authority.log", "trustee.log", "invited trustee.log"):
        logged = [json.loads(line) for line in (tmp_path / log).read_text().splitlines()]
        assert {tuple(entry) for entry in logged} == {("time", "level", "source", "message")}


@pytest.mark.parametrize("unit", sorted(DEPLOY.glob("*.service")), ids=lambda path: path.stem)
def test_each_service_file_starts_a_command_that_exists(unit):
    [command] = [line for line in unit.read_text().splitlines() if line.startswith("ExecStart=")]
    assert CliRunner().invoke(app, [*command.split()[1:], "--help"]).exit_code == 0
