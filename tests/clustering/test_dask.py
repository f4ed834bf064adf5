import numpy as np
import pandas as pd
import pytest

from peerveil.errors import InputError
from peerveil.multi_party_kmeans import MultiPartyKMeans

distributed = pytest.importorskip("distributed")
array = pytest.importorskip("dask.array")


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as client:
        yield client


def test_a_dask_array_gives_the_same_clusters_and_works_on_the_cluster(client, blobs):
    first, second = np.split(blobs[0], 2)
    model = MultiPartyKMeans(4, method="masked", random_state=0, max_iter=3)
    expected = model.fit([first, second]).cluster_centers_, model.labels_[0]
    model.fit([array.from_array(first, chunks=(1000, 4)), second])
    assert np.allclose(model.cluster_centers_, expected[0])
    assert np.array_equal(model.labels_[0], expected[1])
    (tasks,) = client.run(lambda dask_worker: dask_worker.state.executed_count).values()
    assert tasks > 3 * model.n_iter_


@pytest.mark.parametrize("method", ["private", "distributed-projection"])
def test_a_parquet_folder_is_matched_by_name(method, client, blobs, tmp_path):
    frame = pd.DataFrame(blobs[0], columns=list("uvwxyz"))
    frame[:1500][list("zyxwvu")].to_parquet(tmp_path / "0.parquet")
    frame[1500:3000][list("zyxwvu")].to_parquet(tmp_path / "1.parquet")
    model = MultiPartyKMeans(4, method=method, bounds=(-15, 15), epsilon=5, max_iter=3)
    model.fit([frame[3000:], tmp_path])
    assert np.array_equal(model.labels_[1], model.predict(frame[:3000]))
    assert model.cluster_sizes_.sum() == pytest.approx(6000, rel=0.05)


def test_a_folder_without_parquet_is_refused(tmp_path):
    with pytest.raises(InputError, match="Parquet"):
        MultiPartyKMeans(2, method="local").fit([tmp_path])
