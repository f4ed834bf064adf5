"""The manual's commands and links."""

import csv
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from typer.main import get_command

from peerveil.cli.main import app
from peerveil.demo.platform import free_addresses

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def shell_blocks(page):
    return "".join(re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE))


def test_the_walk_through_reaches_a_report(tmp_path):
    script = shell_blocks(ROOT / "docs" / "walk-through.md")
    for written, free in zip(
        ("http://127.0.0.1:8400", "http://127.0.0.1:8401"), free_addresses(2), strict=True
    ):
        script = script.replace(written, free)
    settings = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "no_proxy": "127.0.0.1",
    }
    with (tmp_path / "log").open("w") as log:
        shell = subprocess.Popen(
            ["bash", "-euc", script],
            cwd=tmp_path,
            env=settings,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        assert shell.wait(300) == 0, (tmp_path / "log").read_text()[-3000:]
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    assert re.search(r"Operating margin +% +15 +3\.5 ", (tmp_path / "log").read_text())
    assert re.search(r"Revenue per employee +EUR +15 +48,000 ", (tmp_path / "log").read_text())
    assert "The invited trustee: Example University, last seen" in (tmp_path / "log").read_text()
    report = (tmp_path / "report-2026-Q4.html").read_text()
    assert all(text in report for text in ("Company 3", "3.5", "fewer than 10 members answered"))
    margin, _, per_employee, *_ = csv.DictReader(
        (tmp_path / "statistics.csv").read_text("utf-8-sig").splitlines()
    )
    assert 35_000 < float(per_employee["pooled"]) < 90_000  # 55,333 before both sums are blurred
    assert (margin["group"], margin["kpi"], margin["answers"]) == ("All members", "Operating margin", "15")
    assert abs(float(margin["median"]) - 8.5) <= 2  # the noise is at most 1.75


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_option_shown_exists(page):
    text = page.read_text().replace("\\\n", " ")
    for line in re.findall(r"(?:^\s*|`|bin/)peerveil ([^`\n#&<|]*)", text, re.MULTILINE):
        command, words = get_command(app), line.split()
        while hasattr(command, "commands") and words and re.fullmatch(r"[a-z][a-z-]*", words[0]):
            assert words[0] in command.commands, line
            command = command.commands[words.pop(0)]
        known = {
            "--help",
            *(name for option in command.params for name in (*option.opts, *option.secondary_opts)),
        }
        assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", " ".join(words))) <= known, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
