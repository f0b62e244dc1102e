import pytest
from distributed import Client, LocalCluster

import binfeat_dask
from tests.engine.harness import ANY_PORT
from tests.support import assert_same_results, small_job


@pytest.mark.timeout(900)
def test_umap_and_tsne_on_a_worker_with_several_threads_give_the_same_results(run, tmp_path):
    job = small_job(extractors="umap,tsne", classifiers="logistic", folds=6, out=tmp_path / "threads")
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, dashboard_address=ANY_PORT) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        results = binfeat_dask.run(job, client, quiet=True)
    assert results.cells["status"].tolist() == ["ok"] * 12
    assert_same_results(results, run(job))
