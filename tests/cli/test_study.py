import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from peerveil.cli.main import app
from peerveil.clustering.spec import Method


def test_the_study_writes_its_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=list("xyz"))
    rows.to_csv("a&b.csv", index=False)
    methods = [method for method in Method if method != "paillier"]
    line = f"study clustering a&b.csv --clusters 2 --parties 2 --repeats 1 --methods {','.join(methods)}"
    CliRunner().invoke(app, line.split(), catch_exceptions=False)
    results = pd.read_csv("clustering-study/results.csv").set_index("method")
    assert list(results.index.unique()) == methods
    assert results.loc["central", "privacy_loss"] == pytest.approx(1)
    assert results.loc["masked", "adjusted_rand"] == 1
    assert set(pd.read_csv("clustering-study/scaling.csv")["varied"]) == {"rows", "parties"}
    assert "a&amp;b.csv" in (tmp_path / "clustering-study/report.html").read_text()
