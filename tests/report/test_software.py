"""The methods paragraph credits only the packages that ran."""

import pytest

from binfeat_dask.experiment.plan import plan_job
from binfeat_dask.report.methods_text import _of_software
from binfeat_dask.store.manifest import Manifest
from binfeat_dask.store.writer import writing
from tests.support import small_job


@pytest.mark.filterwarnings("ignore::ImportWarning")
@pytest.mark.parametrize(
    ("extractors", "credited"),
    [
        ("pca(n_components=3)", set()),
        ("pca>tsne", {"openTSNE"}),
        ("umap,umap(n_components=2, n_neighbors=5),umap(min_dist=0.5)>pca(n_components=1)", set()),
        ("umap(min_dist=0.5, n_components=20)", set()),
        pytest.param("umap.UMAP", {"umap-learn"}, marks=pytest.mark.slow),
    ],
)
def test_a_maps_library_is_named_only_if_it_ran(extractors, credited, tmp_path):
    job = small_job(extractors=extractors)
    with writing(tmp_path / "store", job.resolved(), plan_job(job)):
        said = _of_software(Manifest.read(tmp_path / "store"))
    assert {name for name in ("openTSNE", "umap-learn") if name in said} == credited
