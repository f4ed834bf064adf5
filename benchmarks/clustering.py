"""What secure k-means costs in time and traffic, and what differential privacy costs in accuracy."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin_min

from peerveil.clustering.paillier import MODULUS_BITS
from peerveil.multi_party_kmeans import MultiPartyKMeans
from peerveil.spreadsheets.parties import read_parties
from peerveil.spreadsheets.reader import ReadOptions
from peerveil.study.clustering.datasets import from_parties, generate

ROOT = Path(__file__).parents[1]
ROWS, COLUMNS, CLUSTERS, PARTIES, ITERATIONS = 320_000, 16, 10, 16, 20
EPSILON, PRIVATE_RUNS = 1, 5
DIABETES_COLUMNS = [
    *("admission_type_id", "discharge_disposition_id", "admission_source_id", "time_in_hospital"),
    *("num_lab_procedures", "num_procedures", "num_medications"),
    *("number_outpatient", "number_emergency", "number_inpatient", "number_diagnoses"),
]


def run_peer(name, *arguments):
    python = ROOT / ".peers" / name / "bin" / "python"
    command = [python, ROOT / "benchmarks" / "peers" / f"run_{name}.py", *map(str, arguments)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def time_fit(label, model, data, runs):
    """Prints the best of `runs`, and gives its processor time."""
    times = []
    for _ in range(runs):
        began = time.perf_counter(), time.process_time()
        model.fit(data)
        times.append((time.perf_counter() - began[0], time.process_time() - began[1]))
    assert model.n_iter_ == ITERATIONS
    wall, processor = np.min(times, axis=0)
    traffic = f"{model.bytes_sent_ / 1e6:9.2f}" if hasattr(model, "bytes_sent_") else ""
    print(f"{label:34}{wall:9.3f}{processor:10.3f}{traffic}")
    return processor


def speed(data, peers):
    print(f"{ROWS:,} x {COLUMNS}, {CLUSTERS} clusters, {ITERATIONS} iterations, {PARTIES} parties")
    print(f"{'':34}{'wall s':>9}{'CPU s':>10}{'MB sent':>9}   (all parties in one process)")
    start = data.rows[:CLUSTERS]  # far enough from the optimum to need every iteration
    settings = {"init": start, "max_iter": ITERATIONS, "tol": 0}
    pooled = KMeans(CLUSTERS, **settings)
    time_fit("scikit-learn, pooled", pooled, data.rows, 5)
    for method, runs in ("central", 5), ("distributed", 5), ("masked", 5), ("paillier", 1):
        model = MultiPartyKMeans(CLUSTERS, method=method, **settings)
        seconds = time_fit(method, model, data.parties, runs)
        assert np.allclose(model.cluster_centers_, pooled.cluster_centers_, atol=1e-6)
    if peers:
        values = CLUSTERS * (COLUMNS + 1)
        each = run_peer("phe", MODULUS_BITS, values)
        one_key = ITERATIONS * values * (PARTIES * (each["encrypt"] + each["add"]) + each["decrypt"])
        print(f"phe, value by value, scaled up from {values} values:")
        for label, keys in ("with a single key", 1), ("with paillier's key holders", PARTIES // 2 + 1):
            print(f"  {label:41}{keys * one_key:10.0f}   {keys * one_key / seconds:.0f} x paillier")


def accuracy(data, peers):
    def error(centres):
        return np.square(pairwise_distances_argmin_min(data.rows, np.array(centres))[1]).sum()

    bounds = data.rows.min(axis=0), data.rows.max(axis=0)
    model = MultiPartyKMeans(data.clusters, epsilon=EPSILON, bounds=bounds)
    runs = {"private": [model.fit(data.parties).cluster_centers_ for _ in range(PRIVATE_RUNS)]}
    if peers:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "rows.npy"
            np.save(path, data.rows)
            runs["diffprivlib"] = run_peer("diffprivlib", path, data.clusters, EPSILON, PRIVATE_RUNS)
    exact = [
        MultiPartyKMeans(data.clusters, method="masked", random_state=s).fit(data.parties) for s in range(5)
    ]
    exact.append(KMeans(data.clusters, n_init=10, random_state=0).fit(data.rows))
    least = min(error(each.cluster_centers_) for each in exact)
    for label, found in runs.items():
        excess = np.array([error(centres) / least - 1 for centres in found])
        print(f"{data.name:12}{label:14}{excess.mean():8.2%}   ({excess.min():.2%} to {excess.max():.2%})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", action="store_true", help="also run phe and diffprivlib")
    peers = parser.parse_args().peers
    generated = generate(ROWS, COLUMNS, CLUSTERS, PARTIES)
    speed(generated, peers)

    print(f"\nSquared error beyond the best exact k-means at epsilon {EPSILON}, over {PRIVATE_RUNS} runs")
    print("(private has delta 1e-6 and no trusted party; diffprivlib has delta 0 and sees all rows)")
    accuracy(generated, peers)
    path = (
        Path(os.environ.get("PEERVEIL_DATA", ROOT.parent / "shared" / "data"))
        / "diabetes_130_hospitals.csv.gz"
    )
    if not path.exists():
        print(f"DIABETES skipped: there is no {path}; set PEERVEIL_DATA")
        return
    columns, (source,) = read_parties([path], ReadOptions(), DIABETES_COLUMNS, tell=lambda _: None)
    accuracy(from_parties("DIABETES", [source.rows], columns, 12).dealt(PARTIES), peers)


if __name__ == "__main__":
    main()
