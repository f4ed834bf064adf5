"""The platform at size: a provider under load, then a whole period from close to last release.

All three parties are real processes on SQLite. Members are certified and their submissions sealed with the
product's own code, and most are then put straight into the database. There is no peer to run.
"""

import argparse
import asyncio
import random
import statistics
import subprocess
import sys
import tempfile
import time
from decimal import Decimal
from pathlib import Path

import psutil
from sqlalchemy import bindparam, insert, select, update

from peerveil.authority.invitations import invite
from peerveil.benchmarking.cuts import cuts_of
from peerveil.benchmarking.release import ALL_MEMBERS
from peerveil.benchmarking.submission import make_submission
from peerveil.clock import system_clock
from peerveil.demo.platform import TRUSTEES, LocalPlatform
from peerveil.identity.certificates import Role, issue
from peerveil.identity.credentials import Credentials, new_key, public_key
from peerveil.member.member import Member
from peerveil.member.pacing import HOLD_SECONDS
from peerveil.programme.programme import Programme
from peerveil.provider import schema
from peerveil.provider.provider import Provider
from peerveil.spreadsheets.member_list import Company
from peerveil.storage.database import in_chunks
from peerveil.transport.client import Client

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.expected import draw_keys, expected_figures

PERIOD, KPIS, HIGHEST = "2026-Q1", 200, 4_000_000_000
OVER_HTTP, WAITING, CONNECTIONS = 3000, 2000, 16


def make_programme(min_size, figures, with_cuts):
    kpis = [
        {"name": f"KPI {n}", "range": [0, HIGHEST], "decimals": 0, "better": "higher"} for n in range(KPIS)
    ]
    criteria = [
        {"name": "Sector"},
        {"name": "Staff", "kind": "amount"},
        {"name": "Revenue", "kind": "amount"},
    ]
    calendar = {"every": "quarter", "first": PERIOD}
    return Programme(
        name="Benchmark",
        cuts=["Sector"] if with_cuts else None,
        calendar=calendar,
        groups={"min_size": min_size},
        policy={"figures": figures},
        criteria=criteria,
        kpis=kpis,
    )


def make_companies(count, chance):
    def criteria():
        staff = chance.lognormvariate(4, 1.5)
        amounts = {"Staff": staff + 1, "Revenue": staff * chance.lognormvariate(12, 0.5)}
        return {"Sector": f"Sector {chance.randrange(20)}"} | {
            name: Decimal(round(x)) for name, x in amounts.items()
        }

    return [Company(str(number), f"Company {number}", "", criteria()) for number in range(count)]


def certify(platform, number):
    key = new_key()
    certificate = issue(
        platform.authority.root_key, public_key(key), Role.MEMBER, f"{number:032x}", system_clock()
    )
    return Credentials(
        provider=platform.url,
        authority="",
        root=platform.authority.trustee.root,
        certificate=certificate,
        key=key,
    )


def raw_request(url, member, method, path, body=b""):
    headers = Client(url, member).headers(method, path, body) | {
        "host": "localhost",
        "content-length": len(body),
    }
    lines = [f"{method} {path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    return "\r\n".join(lines).encode() + body


async def send_all(port, requests, latencies):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for request in requests:
        began = time.perf_counter()
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(head.split(b"content-length: ")[1].split(b"\r")[0]))
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(body)
        latencies.append(time.perf_counter() - began)
    writer.close()


def load(name, port, requests):
    async def run():
        shared = iter(requests)
        await asyncio.gather(*(send_all(port, shared, latencies) for _ in range(CONNECTIONS)))

    latencies, began = [], time.perf_counter()
    asyncio.run(run())
    rate, p99 = len(requests) / (time.perf_counter() - began), statistics.quantiles(latencies, n=100)[-1]
    report(name, f"{rate:,.0f} a second, p99 {1000 * p99:.0f} ms")


def hold_waiting_agents(platform, port, members):
    """Each is held for the full time and asks again. The first holds are staggered, as they would become."""
    provider = psutil.Process(platform.processes["provider"].pid)

    def turn(member, seconds):
        return raw_request(platform.url, member, "GET", f"/v1/turn?hold={seconds:.2f}&seen=None.{PERIOD}")

    scripts = [
        [turn(m, 5 + (HOLD_SECONDS - 5) * n / len(members)), turn(m, HOLD_SECONDS)]
        for n, m in enumerate(members)
    ]

    async def run():
        agents = [asyncio.create_task(send_all(port, script, [])) for script in scripts]
        await asyncio.sleep(5)
        before = sum(provider.cpu_times()[:2])
        await asyncio.sleep(HOLD_SECONDS - 5)
        if any(agent.done() for agent in agents):
            raise RuntimeError("An agent was not held.")
        return (sum(provider.cpu_times()[:2]) - before) / (HOLD_SECONDS - 5)

    report(f"{len(members):,} waiting agents", f"{asyncio.run(run()):.1%} of a core")


def time_command(name, *arguments):
    seconds = []
    for _ in range(7):
        began = time.perf_counter()
        subprocess.run(
            [Path(sys.executable).with_name("peerveil"), *arguments],
            check=True,
            capture_output=True,
            stdin=subprocess.DEVNULL,
        )
        seconds.append(time.perf_counter() - began)
    report(name, f"{statistics.median(seconds):.2f} s")


def loopback_bytes():
    """What one trustee sends the other counts twice, since the provider relays it."""
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def peak_memory(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return f"{int(status.split('VmHWM:')[1].split()[0]) * 1024 / 1e9:.2f} GB"


def report(name, figure):
    print(f"{name:<52}{figure}", flush=True)


def fill(platform, provider, programme, keys, answer_sets, count):
    """Registers members 1 and up. Returns the first few, with their submissions still to be sent."""
    unsent, listed = [], {member.id: member for member in platform.operator.members().members}
    for numbers in in_chunks(range(1, count)):
        registered, submitted, sealed = [], [], []
        for number in numbers:
            member, answers = certify(platform, number), answer_sets[number % len(answer_sets)]
            group, cuts = listed[str(number)].group, cuts_of(programme, listed[str(number)].criteria)
            submission = make_submission(member, programme, keys, group, answers, answers, 1, cuts=cuts)
            signed = member.sign(submission)
            registered.append({"member": str(number), "pseudonym": member.holder.pseudonym})
            if number <= OVER_HTTP:
                unsent.append((member, signed))
                continue
            own = {"member": str(number), "serial": member.holder.serial, "own_copy": submission.own_copy}
            submitted.append(
                {
                    "period": PERIOD,
                    "sequence": 1,
                    "digest": signed.digest,
                    "received_at": system_clock(),
                    "signed_group": group.id,
                    "signed_label": group.label,
                    "signed_cuts": cuts,
                    **own,
                }
            )
            sealed.append({"digest": signed.digest, "submission": signed})
        with provider.database.write() as connection:
            connection.execute(
                update(schema.members).where(schema.members.c.id == bindparam("member")), registered
            )
            if submitted:
                connection.execute(insert(schema.submissions), submitted)
                connection.execute(insert(schema.sealed_shares), sealed)
    return unsent


def check_releases(platform, provider, answer_sets):
    """Against the plain reference, given the parties' draws: one group, and three KPIs of all members."""
    keys, kpis = draw_keys(provider, platform.authority), platform.programme.kpis

    def check(release, name, kpis, **whose):
        its = select(schema.members.c.id, schema.members.c.pseudonym).filter_by(**whose)
        with provider.database.read() as connection:
            answers = {
                pseudonym: answer_sets[int(n) % len(answer_sets)] for n, pseudonym in connection.execute(its)
            }
        programme = platform.programme.model_copy(update={"kpis": kpis})
        for kpi, figures in expected_figures(keys, programme, PERIOD, name, answers).items():
            if release.figures[kpi] != figures:
                raise RuntimeError(f"The figures of {kpi} in {release.name} are wrong.")
        report(f"Equal to the reference: {len(kpis)} KPIs", release.name)

    first = next(platform.operator.releases(PERIOD))
    [group] = first.groups
    check(first, f"group {group.id}", kpis, group_id=group.id)
    for release in platform.operator.releases(PERIOD, cuts=True):
        if release.cut == ALL_MEMBERS:
            check(release, f"cut {ALL_MEMBERS.key}", kpis[:: KPIS // 2 - 1])


def run(folder, count, min_size, figures, with_cuts, with_load):
    chance, programme = random.Random(count), make_programme(min_size, figures, with_cuts)
    answer_sets = [
        {kpi.name: Decimal(chance.randrange(HIGHEST)) for kpi in programme.kpis} for _ in range(1009)
    ]
    companies = make_companies(count, chance)
    with LocalPlatform(folder, programme) as platform:
        operator, port, began = platform.operator, int(platform.url.rsplit(":", 1)[1]), time.perf_counter()
        for name, command in TRUSTEES.items():
            platform.processes[name].kill()  # the demo's look for work twenty times as often as real ones
            platform.start(name, *command)
        groups = operator.import_members(companies).groups
        report(f"Import {count:,} members into {groups:,} groups", f"{time.perf_counter() - began:.1f} s")
        operator.open(PERIOD)
        platform.await_period(PERIOD, lambda status: not status.notes)

        first = Member.join(invite(platform.authority, companies[:1])[0].link, folder / "member")
        (folder / "answers.csv").write_text(
            "KPI,Answer\n" + "".join(f"{k},{v}\n" for k, v in answer_sets[0].items())
        )
        time_command("peerveil --help", "--help")
        time_command(
            f"peerveil member submit, {KPIS} KPIs",
            "member",
            "submit",
            folder / "answers.csv",
            "--folder",
            first.folder,
        )
        keys = first.period_keys(first.open_period().view)
        provider = Provider(folder / "provider")
        unsent = fill(platform, provider, programme, keys, answer_sets, count)
        path = f"/v1/periods/{PERIOD}/submission"
        load(
            "Submissions",
            port,
            [raw_request(platform.url, m, "PUT", path, signed.to_json()) for m, signed in unsent],
        )

        began, sent = time.perf_counter(), loopback_bytes()

        def reach(what, until):
            status = platform.await_period(PERIOD, until)
            seconds, traffic = time.perf_counter() - began, (loopback_bytes() - sent) / 1e9
            report(f"Close to {what}, {count:,} x {KPIS}", f"{seconds:,.1f} s, {traffic:.2f} GB of traffic")
            for name in ("provider", *TRUSTEES):
                report(f"  peak memory of the {name}", peak_memory(platform.processes[name]))
            return status

        operator.close(PERIOD)
        reach(
            "the last group's release", lambda status: status.released == groups or status.state == "released"
        )
        status = reach("last release", lambda status: status.state == "released")
        if status.left_out or status.released != groups:
            raise RuntimeError(status)
        report("Cuts released, all members among them", f"{status.cuts_released} of {status.cuts}")
        check_releases(platform, provider, answer_sets)
        time_command(
            f"peerveil member report, {KPIS} KPIs",
            "member",
            "report",
            "--out",
            folder / "r.html",
            "--folder",
            first.folder,
        )
        time_command("peerveil provider status", "provider", "status", "--folder", folder / "provider")

        if with_load:
            members = [member for member, _ in unsent]
            load(
                "Reads of a release",
                port,
                [raw_request(platform.url, m, "GET", "/v1/releases") for m in members * 3],
            )
            hold_waiting_agents(platform, port, members[:WAITING])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--members", type=int, default=10_000)
    parser.add_argument(
        "--min-size", type=int, default=40, help="500 with 999 members gives one large roster"
    )
    parser.add_argument("--figures", choices=["protected", "exact"], default="protected")
    parser.add_argument("--cuts", action="store_true", help="20 sectors, beside the groups and all members")
    parser.add_argument("--period-only", action="store_true")
    parser.add_argument("--peers", action="store_true")
    options = parser.parse_args()
    psutil.Process().rlimit(
        psutil.RLIMIT_NOFILE, (4 * WAITING, psutil.Process().rlimit(psutil.RLIMIT_NOFILE)[1])
    )
    with tempfile.TemporaryDirectory() as scratch:
        run(
            Path(scratch),
            options.members,
            options.min_size,
            options.figures,
            options.cuts,
            not options.period_only,
        )
