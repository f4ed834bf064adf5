import subprocess
import sys
from importlib.metadata import version

from typer.testing import CliRunner

from peerveil.cli.main import app


def test_the_version_is_the_installed_one():
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.output) == (0, f"Peerveil {version('peerveil')}\n")


def test_starting_loads_no_commands_work():
    script = (
        "import sys, peerveil.cli.main as m; m.app(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "pydantic", "sqlalchemy", "peerveil.spreadsheets.reader"} & set(loaded)
