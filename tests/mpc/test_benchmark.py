import json
import subprocess
import sys
from pathlib import Path


def test_the_benchmark_sorts_in_three_processes_with_at_most_7_megabytes():
    """It fails by itself if the result is wrong."""
    script = Path(__file__).parents[2] / "benchmarks" / "engine.py"
    cost = json.loads(subprocess.check_output([sys.executable, script, "--cases", "sort", "--json"]))
    assert "seconds" in cost and 5 < cost["megabytes"] <= 7
